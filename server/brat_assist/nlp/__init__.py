"""Text processing that suggesters share: tokens, sentences, language detection, the parser and the encoder."""
