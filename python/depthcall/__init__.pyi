# isort: skip_file

from ._core import __version__ as __version__
from .errors import DepthcallError as DepthcallError
from .errors import InputError as InputError
from .errors import UsageError as UsageError

# Genomes

# Counts tables and depth tracks
from .inputs.counts import Counts as Counts

# Alignments

# Runs
from .runs.bulk import BulkRun as BulkRun
from .runs.cells import CellRun as CellRun
from .runs.opening import open_run as open_run

# The layered network
from .model.network import best_path as best_path

# Single cells

# Bulk

# Exports

# Figures and the report
