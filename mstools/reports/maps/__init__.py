"""Class maps, ion images and regions of slides, drawn with Pillow."""
