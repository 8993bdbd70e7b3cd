"""The built-in nodes: a folder per stage, a file per method. Importing them registers them."""

from .activity.live import GatheredTurns, LevelSpeaking, UsedOutputs
from .activity.sample import Sample
from .activity.spoken import SpokenTurns
from .activity.turns import LevelTurns
from .activity.voices_level import LevelVoices
from .activity.voices_network import ModelChoice, NetworkVoices
from .choice.floor import Floor
from .choice.size import ArrayChoice, CountChoice, GivenChoice, InputChoice, PlaybackChoice
from .convolver.design import ResponseDesign
from .convolver.direct import Convolver
from .counter.echoes import EchoCounter
from .counter.pair import PairCounter
from .counter.second import SecondTalker
from .dereverberation.prediction import Dereverberate
from .dereverberation.wpe import Wpe
from .echo.canceller import EchoCanceller, SidesCanceller
from .enhancement.noise import NoiseTracker
from .enhancement.residual import ResidualEcho
from .enhancement.speaking import NearSpeech
from .enhancement.suppressor import Suppressor
from .enhancement.wiener import RunningWiener
from .fastmnmf.learning import FastMnmf
from .filler.envelope import EnvelopeFiller
from .filler.interpolating import InterpolatingFiller
from .filler.null_beamformer import NullBeamformer
from .filler.template import TemplateFiller
from .filler.wiener import WienerFiller
from .ica.auxiliary import Auxiliary
from .ica.low_rank import LowRank
from .ica.natural_gradient import NaturalGradient
from .ica.quasi_newton import QuasiNewton
from .meeting.activity import WhoSpeaksWhen
from .meeting.cast import Casting
from .meeting.channels import Channels
from .meeting.enrol import Enrol
from .meeting.fingerprints import Fingerprints
from .meeting.people import SeatOwners
from .meeting.points import PointDirections
from .meeting.seats import SeatModels
from .meeting.solo import SoloCovariances
from .meeting.turnwise import Turnwise
from .meeting.turnwise_live import LiveTurnwise
from .meeting.varied import VariedExcerpt
from .memory.excerpt import Excerpt
from .memory.gate import Gate
from .memory.running import RunningCovariance
from .memory.selected import SelectedStore
from .memory.store import Store
from .memory.tracker import Tracker
from .metrics.assessor import Assessor
from .metrics.crowding import CrowdingAssessor
from .metrics.scoring import Metrics
from .onnx.mask import NetworkMask
from .output.mute import Mute
from .output.parts import AllMics, Background
from .permuter.direction import DirectionPermuter
from .permuter.envelope import EnvelopePermuter
from .permuter.hierarchical import HierarchicalPermuter
from .permuter.none import NoPermuter
from .permuter.oracle import OraclePermuter
from .permuter.sorter import DirectionSorter
from .permuter.tracking import TrackingPermuter
from .persons.judge import Judge
from .persons.keep import KeepPersons
from .persons.spare import SpareOutputs
from .postfilter.leakage import LeakagePostfilter
from .postfilter.level import LeakageLevel
from .postfilter.share import SharePostfilter
from .reduction.dominant import Dominant
from .reduction.subspace import SubspaceReduction
from .refiner.joint import JointRefiner
from .refiner.lengthen import Lengthen
from .refiner.shorten import Shorten
from .scaler.none import NoScaler
from .scaler.projection import Projection
from .scaler.remainder import RemainderScaler
from .selector.bands import CoherenceSelector
from .selector.ranked import DeterminantSelector, TraceSelector
from .selector.regular import AllSelector, UniformSelector
from .selector.spaced import SpacedSelector
from .separator.apply import Apply
from .separator.duet import Duet
from .solo.handover import Handover, SampleHandover
from .solo.onsets import LatestOnsets
from .solo.places import TwoPlaces
from .solo.speaking import OwnOnsets
from .spatial.alignment import ShareAligner
from .spatial.between import BetweenSelector
from .spatial.cacgmm import Cacgmm
from .spatial.guided import GuidedMixture
from .spatial.mvdr import Mvdr
from .spatial.posterior import PosteriorMasks
from .spatial.shares import MaskedCovariance
from .spatial.wiener import Wiener
from .statistics.coherence import FaceCoherence
from .statistics.contrast import SpatialContrast
from .statistics.covariance import SpatialCovariance
from .statistics.noise import NoiseFloor
from .stft.forward import Stft
from .stft.inverse import Istft

__all__ = [
    "AllMics",
    "AllSelector",
    "Apply",
    "ArrayChoice",
    "Assessor",
    "Auxiliary",
    "Background",
    "BetweenSelector",
    "Cacgmm",
    "Casting",
    "Channels",
    "CoherenceSelector",
    "Convolver",
    "CountChoice",
    "CrowdingAssessor",
    "Dereverberate",
    "DeterminantSelector",
    "DirectionPermuter",
    "DirectionSorter",
    "Dominant",
    "Duet",
    "EchoCanceller",
    "EchoCounter",
    "Enrol",
    "EnvelopeFiller",
    "EnvelopePermuter",
    "Excerpt",
    "FaceCoherence",
    "FastMnmf",
    "Fingerprints",
    "Floor",
    "Gate",
    "GatheredTurns",
    "GivenChoice",
    "GuidedMixture",
    "Handover",
    "HierarchicalPermuter",
    "InputChoice",
    "InterpolatingFiller",
    "Istft",
    "JointRefiner",
    "Judge",
    "KeepPersons",
    "LatestOnsets",
    "LeakageLevel",
    "LeakagePostfilter",
    "Lengthen",
    "LevelSpeaking",
    "LevelTurns",
    "LevelVoices",
    "LiveTurnwise",
    "LowRank",
    "MaskedCovariance",
    "Metrics",
    "ModelChoice",
    "Mute",
    "Mvdr",
    "NaturalGradient",
    "NearSpeech",
    "NetworkMask",
    "NetworkVoices",
    "NoPermuter",
    "NoScaler",
    "NoiseFloor",
    "NoiseTracker",
    "NullBeamformer",
    "OraclePermuter",
    "OwnOnsets",
    "PairCounter",
    "PlaybackChoice",
    "PointDirections",
    "PosteriorMasks",
    "Projection",
    "QuasiNewton",
    "RemainderScaler",
    "ResidualEcho",
    "ResponseDesign",
    "RunningCovariance",
    "RunningWiener",
    "Sample",
    "SampleHandover",
    "SeatModels",
    "SeatOwners",
    "SecondTalker",
    "SelectedStore",
    "ShareAligner",
    "SharePostfilter",
    "Shorten",
    "SidesCanceller",
    "SoloCovariances",
    "SpacedSelector",
    "SpareOutputs",
    "SpatialContrast",
    "SpatialCovariance",
    "SpokenTurns",
    "Stft",
    "Store",
    "SubspaceReduction",
    "Suppressor",
    "TemplateFiller",
    "TraceSelector",
    "Tracker",
    "TrackingPermuter",
    "Turnwise",
    "TwoPlaces",
    "UniformSelector",
    "UsedOutputs",
    "VariedExcerpt",
    "WhoSpeaksWhen",
    "Wiener",
    "WienerFiller",
    "Wpe",
]
