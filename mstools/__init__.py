"""Unix commands that turn raw mass spectra and Raman spectra into validated classifiers."""

__version__ = "0.2.0"
