"""From a typed graph to the program of each method. Nothing here knows a back end."""
