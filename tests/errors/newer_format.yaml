netgen: 2
