network:
	output: x
