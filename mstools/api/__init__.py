"""The public functions: thin fronts of what the commands call, which give plain arrays."""

from mstools.api.bundles import held_out as held_out
from mstools.api.bundles import markers as markers
from mstools.api.bundles import predict as predict
from mstools.api.bundles import scores as scores
from mstools.api.matrices import read_matrix as read_matrix
from mstools.api.matrices import write_matrix as write_matrix
from mstools.api.raw import bin_files as bin_files
from mstools.api.raw import read_spectra as read_spectra
