"""Lets SGLang be imported with the CPU build of torch. Run as a script, it is SGLang's command.

SGLang imports torchvision and its own compiled kernels, for which PyPI has no CPU builds. A text
model on a processor without AMX calls neither, so the stand-ins only have to hold the names.
"""

import sys
from types import ModuleType
from unittest.mock import MagicMock, Mock

from transformers.utils import is_torchvision_available

# transformers remembers the answer, and so never takes the stand-in for the real thing.
is_torchvision_available()

sys.modules["torchvision"] = MagicMock()
for part in ("", ".functional", ".v2", ".v2.functional"):
    sys.modules[f"torchvision.transforms{part}"] = MagicMock()
# This one runs transformers' image code as it is imported.
sys.modules["sglang.srt.multimodal.exact_gpu_image_preprocess"] = MagicMock()


class Kernels(ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Mock(side_effect=NotImplementedError(f"sgl_kernel.{name} is only a stand-in"))


sys.modules["sgl_kernel"] = Kernels("sgl_kernel")

if __name__ == "__main__":
    from sglang.cli.main import main

    main()
