"""C++ and CUDA: lexer, then preprocessor, then the calls on libraries, then declarations."""
