"""What each token id stands for."""

from .vocabulary import Vocabulary

__all__ = ["Vocabulary"]
