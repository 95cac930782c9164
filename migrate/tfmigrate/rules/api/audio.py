"""The audio ops that programs took from contrib, or from TensorFlow's generated wrappers."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within

_MODULES = ("tf.contrib.framework.python.ops.audio_ops", "tf.python.ops.gen_audio_ops")
_RAW = {
    "audio_spectrogram": Rewrite(
        "tf.raw_ops.AudioSpectrogram", "input window_size stride magnitude_squared name", 0
    ),
    "mfcc": Rewrite(
        "tf.raw_ops.Mfcc",
        "spectrogram sample_rate upper_frequency_limit lower_frequency_limit "
        "filterbank_channel_count dct_coefficient_count name",
        0,
    ),
}

equivalents(within(_MODULES, same_names("tf.audio", "decode_wav encode_wav")))
for _name, _row in within(_MODULES, _RAW).items():
    rewrites(_name, _row)
