"""The mathematics of Crosscut: arrays in, arrays out.

Only `networks`, `fitted` and the modules that fit or score import PyTorch.
"""

# Part of every stored output's key. Raise it with any change that alters a fitted or scored number.
METHOD_VERSION = 3
# Of an exported model's arrays and description.
EXPORT_FORMAT = 2
