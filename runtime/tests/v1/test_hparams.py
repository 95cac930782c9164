import pytest

pytestmark = pytest.mark.tensorflow


def test_a_subclass_may_work_on_the_table_of_types():
    from keras_support.v1 import HParams

    class Settings(HParams):
        def take(self, name):
            del self._hparam_types[name]
            return vars(self).pop(name)

    settings = Settings(rate=0.5, sizes=[4, 2])
    assert settings.take("rate") == 0.5
    assert settings._hparam_types == {"sizes": (int, True)}
    assert settings.values() == {"sizes": [4, 2]} and "rate" not in settings
