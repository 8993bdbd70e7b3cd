"""What must precede a plan: which channels are microphones, their clocks, and the mending of their samples."""

from .live import LiveCapture
from .microphones import Microphones, capture, checked_mics, checked_playback, on_one_clock

__all__ = ["LiveCapture", "Microphones", "capture", "checked_mics", "checked_playback", "on_one_clock"]
