"""Both stages of training share the decoder, its tokenizer, devices and saved folders. Read `decoder.py` first."""
