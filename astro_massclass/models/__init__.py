"""Class schemes, the model file, prediction with numpy alone, and the bundled models."""
