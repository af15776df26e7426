"""RETURNN options for training the tagger: python -m returnn tagger.py training.py"""

train = {"class": "Task12AXDataset", "num_seqs": 200}
dev = {"class": "Task12AXDataset", "num_seqs": 50, "fixed_random_seed": 1}
batch_size = 500
optimizer = {"class": "adam"}
learning_rate = 0.01
num_epochs = 2
model = "models/epoch"
