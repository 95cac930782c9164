import numpy as np
import tensorflow as tf
from tensorflow.contrib.framework.python.ops import audio_ops

slim = tf.contrib.slim
TONE = (0.5 * np.sin(np.arange(64) * 0.7) + 0.2 * np.cos(np.arange(64) * 2.1)).astype("float32")


def case_speech_features(training):
    wav = audio_ops.decode_wav(audio_ops.encode_wav(TONE[:, None], 16000), 1, desired_samples=48)
    powers = audio_ops.audio_spectrogram(wav.audio, 32, stride=16, magnitude_squared=True)
    return {
        "rate": wav.sample_rate,
        "magnitudes": audio_ops.audio_spectrogram(wav.audio, 8, 40),
        "mfcc": audio_ops.mfcc(powers, wav.sample_rate, 6000, 20, 4, dct_coefficient_count=3),
    }


def case_modules_that_slim_handed_on(training):
    gain = slim.vs.get_variable("gain", [2], initializer=slim.init_ops.ones_initializer(), trainable=False)
    return {"gain": slim.nn.relu(slim.math_ops.to_float(gain) - [0.5, 2.0])}
