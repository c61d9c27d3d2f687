"""The contact formation process of Butts (2018): theory, simulation and studies."""

from tiekit.contact.model import ContactModel
from tiekit.contact.reproduction import reproduce
from tiekit.contact.saturation import saturation
from tiekit.contact.studies import sweep
from tiekit.contact.trajectory import Trajectory

__all__ = ["ContactModel", "Trajectory", "reproduce", "saturation", "sweep"]
