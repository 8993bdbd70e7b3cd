"""The built-in nodes: a folder per stage, a file per method. Each is imported when it is first asked for."""

from typing import TYPE_CHECKING

from flowbss import on_demand

if TYPE_CHECKING:
    from .activity.live import GatheredTurns as GatheredTurns
    from .activity.live import LevelSpeaking as LevelSpeaking
    from .activity.live import UsedOutputs as UsedOutputs
    from .activity.sample import Sample as Sample
    from .activity.spoken import SpokenTurns as SpokenTurns
    from .activity.turns import LevelTurns as LevelTurns
    from .activity.voices_level import LevelVoices as LevelVoices
    from .activity.voices_network import ModelChoice as ModelChoice
    from .activity.voices_network import NetworkVoices as NetworkVoices
    from .choice.floor import Floor as Floor
    from .choice.size import ArrayChoice as ArrayChoice
    from .choice.size import CountChoice as CountChoice
    from .choice.size import GivenChoice as GivenChoice
    from .choice.size import InputChoice as InputChoice
    from .choice.size import PlaybackChoice as PlaybackChoice
    from .convolver.design import ResponseDesign as ResponseDesign
    from .convolver.direct import Convolver as Convolver
    from .counter.echoes import EchoCounter as EchoCounter
    from .counter.pair import PairCounter as PairCounter
    from .counter.second import SecondTalker as SecondTalker
    from .counter.third import ThirdTalker as ThirdTalker
    from .dereverberation.prediction import Dereverberate as Dereverberate
    from .dereverberation.wpe import Wpe as Wpe
    from .echo.canceller import EchoCanceller as EchoCanceller
    from .echo.canceller import SidesCanceller as SidesCanceller
    from .enhancement.noise import NoiseTracker as NoiseTracker
    from .enhancement.residual import ResidualEcho as ResidualEcho
    from .enhancement.speaking import NearSpeech as NearSpeech
    from .enhancement.suppressor import Suppressor as Suppressor
    from .enhancement.wiener import RunningWiener as RunningWiener
    from .fastmnmf.learning import FastMnmf as FastMnmf
    from .filler.envelope import EnvelopeFiller as EnvelopeFiller
    from .filler.interpolating import InterpolatingFiller as InterpolatingFiller
    from .filler.null_beamformer import NullBeamformer as NullBeamformer
    from .filler.template import TemplateFiller as TemplateFiller
    from .filler.wiener import WienerFiller as WienerFiller
    from .ica.auxiliary import Auxiliary as Auxiliary
    from .ica.low_rank import LowRank as LowRank
    from .ica.natural_gradient import NaturalGradient as NaturalGradient
    from .ica.quasi_newton import QuasiNewton as QuasiNewton
    from .meeting.activity import WhoSpeaksWhen as WhoSpeaksWhen
    from .meeting.cast import Casting as Casting
    from .meeting.channels import Channels as Channels
    from .meeting.enrol import Enrol as Enrol
    from .meeting.fingerprints import Fingerprints as Fingerprints
    from .meeting.people import SeatOwners as SeatOwners
    from .meeting.points import PointDirections as PointDirections
    from .meeting.seats import SeatModels as SeatModels
    from .meeting.solo import SoloCovariances as SoloCovariances
    from .meeting.turnwise import Turnwise as Turnwise
    from .meeting.turnwise_live import LiveTurnwise as LiveTurnwise
    from .meeting.varied import VariedExcerpt as VariedExcerpt
    from .memory.excerpt import Excerpt as Excerpt
    from .memory.gate import Gate as Gate
    from .memory.running import RunningCovariance as RunningCovariance
    from .memory.selected import SelectedStore as SelectedStore
    from .memory.store import Store as Store
    from .memory.tracker import Tracker as Tracker
    from .metrics.assessor import Assessor as Assessor
    from .metrics.crowding import CrowdingAssessor as CrowdingAssessor
    from .metrics.scoring import Metrics as Metrics
    from .onnx.mask import NetworkMask as NetworkMask
    from .output.mute import Mute as Mute
    from .output.parts import AllMics as AllMics
    from .output.parts import Background as Background
    from .permuter.direction import DirectionPermuter as DirectionPermuter
    from .permuter.envelope import EnvelopePermuter as EnvelopePermuter
    from .permuter.hierarchical import HierarchicalPermuter as HierarchicalPermuter
    from .permuter.none import NoPermuter as NoPermuter
    from .permuter.oracle import OraclePermuter as OraclePermuter
    from .permuter.sorter import DirectionSorter as DirectionSorter
    from .permuter.tracking import TrackingPermuter as TrackingPermuter
    from .persons.judge import Judge as Judge
    from .persons.keep import KeepPersons as KeepPersons
    from .persons.spare import SpareOutputs as SpareOutputs
    from .postfilter.leakage import LeakagePostfilter as LeakagePostfilter
    from .postfilter.level import LeakageLevel as LeakageLevel
    from .postfilter.share import SharePostfilter as SharePostfilter
    from .reduction.dominant import Dominant as Dominant
    from .reduction.subspace import SubspaceReduction as SubspaceReduction
    from .refiner.joint import JointRefiner as JointRefiner
    from .refiner.lengthen import Lengthen as Lengthen
    from .refiner.shorten import Shorten as Shorten
    from .scaler.none import NoScaler as NoScaler
    from .scaler.projection import Projection as Projection
    from .scaler.remainder import RemainderScaler as RemainderScaler
    from .selector.bands import CoherenceSelector as CoherenceSelector
    from .selector.ranked import DeterminantSelector as DeterminantSelector
    from .selector.ranked import TraceSelector as TraceSelector
    from .selector.regular import AllSelector as AllSelector
    from .selector.regular import UniformSelector as UniformSelector
    from .selector.spaced import SpacedSelector as SpacedSelector
    from .separator.apply import Apply as Apply
    from .separator.duet import Duet as Duet
    from .solo.handover import Handover as Handover
    from .solo.handover import SampleHandover as SampleHandover
    from .solo.onsets import LatestOnsets as LatestOnsets
    from .solo.places import TwoPlaces as TwoPlaces
    from .solo.speaking import OwnOnsets as OwnOnsets
    from .spatial.alignment import ShareAligner as ShareAligner
    from .spatial.between import BetweenSelector as BetweenSelector
    from .spatial.cacgmm import Cacgmm as Cacgmm
    from .spatial.guided import GuidedMixture as GuidedMixture
    from .spatial.mvdr import Mvdr as Mvdr
    from .spatial.posterior import PosteriorMasks as PosteriorMasks
    from .spatial.shares import MaskedCovariance as MaskedCovariance
    from .spatial.wiener import Wiener as Wiener
    from .statistics.coherence import FaceCoherence as FaceCoherence
    from .statistics.contrast import SpatialContrast as SpatialContrast
    from .statistics.covariance import SpatialCovariance as SpatialCovariance
    from .statistics.noise import NoiseFloor as NoiseFloor
    from .stft.forward import Stft as Stft
    from .stft.inverse import Istft as Istft
else:
    __getattr__, __dir__ = on_demand(__name__)

# The class of each type, so that a graph imports only its own.
NODE_TYPES = {
    "activity": "WhoSpeaksWhen",
    "all_mics": "AllMics",
    "apply": "Apply",
    "assessor": "Assessor",
    "assessor.crowding": "CrowdingAssessor",
    "background": "Background",
    "cacgmm": "Cacgmm",
    "cacgmm.guided": "GuidedMixture",
    "cacgmm.masks": "PosteriorMasks",
    "cast": "Casting",
    "channels": "Channels",
    "choice.array": "ArrayChoice",
    "choice.count": "CountChoice",
    "choice.floor": "Floor",
    "choice.given": "GivenChoice",
    "choice.input": "InputChoice",
    "choice.model": "ModelChoice",
    "choice.playback": "PlaybackChoice",
    "coherence": "FaceCoherence",
    "contrast": "SpatialContrast",
    "convolver": "Convolver",
    "convolver.design": "ResponseDesign",
    "counter.echoes": "EchoCounter",
    "counter.pair": "PairCounter",
    "counter.places": "TwoPlaces",
    "counter.second": "SecondTalker",
    "counter.third": "ThirdTalker",
    "covariance": "SpatialCovariance",
    "covariance.masked": "MaskedCovariance",
    "covariance.running": "RunningCovariance",
    "covariance.solo": "SoloCovariances",
    "dereverberate": "Dereverberate",
    "dominant": "Dominant",
    "duet": "Duet",
    "echo": "EchoCanceller",
    "echo.residual": "ResidualEcho",
    "echo.sides": "SidesCanceller",
    "enrol": "Enrol",
    "excerpt": "Excerpt",
    "excerpt.varied": "VariedExcerpt",
    "fastmnmf": "FastMnmf",
    "filler.envelope": "EnvelopeFiller",
    "filler.interpolating": "InterpolatingFiller",
    "filler.null_beamformer": "NullBeamformer",
    "filler.template": "TemplateFiller",
    "filler.wiener": "WienerFiller",
    "fingerprints": "Fingerprints",
    "gate": "Gate",
    "handover": "Handover",
    "handover.samples": "SampleHandover",
    "ica.auxiliary": "Auxiliary",
    "ica.low_rank": "LowRank",
    "ica.natural_gradient": "NaturalGradient",
    "ica.quasi_newton": "QuasiNewton",
    "istft": "Istft",
    "leakage": "LeakageLevel",
    "lengthen": "Lengthen",
    "metrics": "Metrics",
    "mute": "Mute",
    "mvdr": "Mvdr",
    "noise": "NoiseFloor",
    "noise.running": "NoiseTracker",
    "onnx.mask": "NetworkMask",
    "onsets": "LatestOnsets",
    "outputs.used": "UsedOutputs",
    "people": "SeatOwners",
    "permuter.direction": "DirectionPermuter",
    "permuter.envelope": "EnvelopePermuter",
    "permuter.hierarchical": "HierarchicalPermuter",
    "permuter.none": "NoPermuter",
    "permuter.oracle": "OraclePermuter",
    "permuter.shares": "ShareAligner",
    "permuter.tracking": "TrackingPermuter",
    "persons": "Judge",
    "persons.keep": "KeepPersons",
    "persons.spare": "SpareOutputs",
    "points": "PointDirections",
    "postfilter.leakage": "LeakagePostfilter",
    "postfilter.share": "SharePostfilter",
    "refiner": "JointRefiner",
    "sample": "Sample",
    "scaler.none": "NoScaler",
    "scaler.projection": "Projection",
    "scaler.remainder": "RemainderScaler",
    "seats": "SeatModels",
    "selector.all": "AllSelector",
    "selector.between": "BetweenSelector",
    "selector.coherence": "CoherenceSelector",
    "selector.determinant": "DeterminantSelector",
    "selector.spaced": "SpacedSelector",
    "selector.trace": "TraceSelector",
    "selector.uniform": "UniformSelector",
    "shorten": "Shorten",
    "sorter": "DirectionSorter",
    "speaking": "NearSpeech",
    "speaking.level": "LevelSpeaking",
    "speaking.pair": "OwnOnsets",
    "stft": "Stft",
    "store": "Store",
    "store.selected": "SelectedStore",
    "subspace": "SubspaceReduction",
    "suppressor": "Suppressor",
    "tracker": "Tracker",
    "turns": "LevelTurns",
    "turns.gathered": "GatheredTurns",
    "turns.spoken": "SpokenTurns",
    "turnwise": "Turnwise",
    "turnwise.live": "LiveTurnwise",
    "voices.level": "LevelVoices",
    "voices.network": "NetworkVoices",
    "wiener": "Wiener",
    "wiener.running": "RunningWiener",
    "wpe": "Wpe",
}
__all__ = list(NODE_TYPES.values())
