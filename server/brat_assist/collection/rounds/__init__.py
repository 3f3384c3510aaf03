"""What a collection stores of its rounds. The package `learning` runs them."""
