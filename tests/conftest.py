"""Settings for the whole test run. Helpers that tests share are in `support/`."""

import pytest

pytest.register_assert_rewrite("support")
