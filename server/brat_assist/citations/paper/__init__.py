"""The method of He and Meyers (2014), for reproducing its experiments."""
