import tensorflow as tf


def described(first, second, values):
    return {
        "log_prob": first.log_prob(values),
        "prob": first.prob(values),
        "entropy": first.entropy(),
        "mode": first.mode(),
        "divergence": tf.distributions.kl_divergence(first, second),
        "sample_shape": tf.shape(first.sample(5)),
        "single_shape": tf.shape(first.sample()),
    }


def case_normal(training):
    first = tf.distributions.Normal(tf.constant([[0.5], [-1.0]]), [0.3, 2.0], name="pi")
    found = described(first, tf.contrib.distributions.Normal(0.0, 1.5), [0.1, 0.7])
    return dict(found, cdf=first.cdf(0.2), variance=first.variance())


def case_diagonal_normal(training):
    first = tf.contrib.distributions.MultivariateNormalDiag([[0.5, 1.0], [-1.0, 0.0]], [0.3, 2.0])
    second = tf.contrib.distributions.MultivariateNormalDiag([0.0, 0.1], [1.0, 1.5])
    return described(first, second, [0.1, 0.7])


def case_bernoulli(training):
    first = tf.distributions.Bernoulli(logits=[[0.5, -2.0], [3.0, 0.1]], validate_args=False)
    found = described(first, tf.distributions.Bernoulli(probs=[0.2, 0.9]), [1, 0])
    return dict(found, sure=tf.distributions.Bernoulli(probs=[0.0, 1.0], dtype=tf.bool).sample(2))


def case_categorical(training):
    first = tf.distributions.Categorical(probs=[[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])
    found = described(first, tf.distributions.Categorical([[1.0, 0.0, -1.0]] * 2), [[2, 0], [1, 1]])
    return dict(found, sure=tf.distributions.Categorical([[0.0, 99.0], [99.0, 0.0]]).sample(3))
