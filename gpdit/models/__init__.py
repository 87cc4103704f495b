"""Trainable networks (Chapters 6, 8, 10 and 11)."""

from gpdit.models.architectures import ARCHITECTURES
from gpdit.models.autoencoder import Autoencoder
from gpdit.models.dit import DiT
from gpdit.models.network import Network
from gpdit.models.unet import UNet
from gpdit.models.unrolled import UnrolledNetwork
from gpdit.models.video_unet import VideoUNet

__all__ = ["ARCHITECTURES", "Autoencoder", "DiT", "Network", "UNet", "UnrolledNetwork", "VideoUNet"]
