# isort: skip_file

from ._core import __version__ as __version__
from .errors import DepthcallError as DepthcallError
from .errors import InputError as InputError
from .errors import UsageError as UsageError

# Genomes
from .inputs.reference.bins import reference_bins as reference_bins

# Counts tables and depth tracks
from .inputs.counts.matrix import Counts as Counts
from .inputs.loading import load_counts as load_counts
from .inputs.loading import load_depth as load_depth
from .inputs.loading import read_counts as read_counts
from .inputs.counts.merging import merge_counts as merge_counts
from .inputs.counts.merging import rebin as rebin

# Alignments
from .inputs.alignments.depth import alignment_depth as alignment_depth
from .inputs.alignments.bedgraph import write_depth as write_depth
from .inputs.alignments.binning import bin_reads as bin_reads
from .inputs.alignments.counting import count_cells as count_cells

# Panels of normals
from .normals.building import build_panel as build_panel
from .normals.panel import Panel as Panel
from .normals.panel import open_panel as open_panel

# Runs
from .runs.bulk import BulkRun as BulkRun
from .runs.cells import CellRun as CellRun
from .runs.opening import open_run as open_run

# Genes, clones and cohorts
from .cohort.joining import make_cohort as make_cohort
from .cohort.result import Cohort as Cohort
from .genes.regions import find_region as find_region
from .lineage.differences import clone_differences as clone_differences
from .lineage.samples import clone_shares as clone_shares
from .lineage.tree import clone_tree as clone_tree

# The layered network
from .model.network import best_path as best_path

# Single cells
from .cells.calling import call_cells as call_cells
from .cells.recalling import recall_cells as recall_cells
from .cells.pools import call_pools as call_pools
from .cells.profiles import copy_number_matrix as copy_number_matrix
from .cells.profiles import corrected_counts as corrected_counts
from .cells.published.steps import breakpoint_ratios as breakpoint_ratios
from .cells.published.steps import expected_reads as expected_reads
from .cells.published.steps import find_segments as find_segments
from .cells.published.steps import fit_gc_curve as fit_gc_curve
from .cells.published.steps import impute_segments as impute_segments
from .cells.published.steps import mappable_bins as mappable_bins
from .cells.published.steps import rank_ploidies as rank_ploidies
from .cells.published.steps import round_segments as round_segments
from .cells.published.steps import window_bins as window_bins

# Bulk
from .bulk.calling import call_bulk as call_bulk
from .bulk.published import DepthModel as DepthModel
from .bulk.published import likelihood_table as likelihood_table
from .bulk.scale.solutions import rank_scales as rank_scales
from .bulk.stepwise import depth_levels as depth_levels
from .bulk.stepwise import depth_steps as depth_steps
from .bulk.stepwise import fit_depth_model as fit_depth_model
from .bulk.stepwise import search_depth as search_depth

# Exports
from .export.exporting import export_run as export_run

# Figures and the report
from .report.figures.plots import plot_cell as plot_cell
from .report.figures.plots import plot_clones as plot_clones
from .report.figures.cohort import plot_cohort as plot_cohort
from .report.figures.plots import plot_exons as plot_exons
from .report.figures.plots import plot_quality as plot_quality
from .report.figures.plots import plot_run as plot_run
from .report.figures.plots import plot_samples as plot_samples
from .report.figures.plots import plot_tree as plot_tree
from .report.page.writing import write_report as write_report
