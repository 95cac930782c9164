import tensorflow as tf

core = tf.distributions
more = tf.contrib.distributions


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


def with_gradient(distribution, value, parameter):
    log_prob = distribution.log_prob(value)
    drawn = distribution.sample(2, seed=3)
    shapes = [distribution.batch_shape_tensor(), distribution.event_shape_tensor()]
    return [log_prob, tf.gradients(log_prob, parameter), drawn] + shapes


def case_over_numbers(training):
    sizes, x = tf.constant([0.5, 2.5]), tf.constant([[0.3], [0.8]])
    kinds = {
        "beta": core.Beta(sizes, 1.5),
        "exponential": core.Exponential(sizes),
        "gamma": core.Gamma(sizes, 2.0),
        "laplace": core.Laplace(0.5, sizes),
        "logistic": tf.contrib.distributions.Logistic(0.5, sizes),
        "normal": core.Normal(9.0, sizes),
        "student": core.StudentT(sizes, 0.5, 2.0),
        "uniform": core.Uniform(0.4, sizes),
    }
    found = {
        name: [each.log_prob(x), each.sample(2, seed=3), each.log_cdf(x[:, 0]), each.survival_function(x[:, 0])]
        + [each.entropy(), each.mean(), each.stddev()]
        for name, each in kinds.items()
    }
    found["modes"] = [kinds[name].mode() for name in ("beta", "gamma", "student")]
    found["gradient"] = tf.gradients(found["beta"][:2], sizes)
    found["quantile"] = kinds["normal"].quantile(x)
    found["divergences"] = [
        kinds["beta"].kl_divergence(core.Beta(1.0, 2.0)),
        kinds["gamma"].cross_entropy(kinds["exponential"]),
    ]
    return found


def case_over_shares_and_counts(training):
    sizes, counts = tf.constant([[1.5, 2.0, 4.0]]), [1.0, 0.0, 3.0]
    shares = tf.distributions.Dirichlet(sizes)
    tallies = tf.distributions.Multinomial(4.0, sizes), tf.distributions.DirichletMultinomial(4.0, sizes)
    return {
        "shares": with_gradient(shares, [0.2, 0.3, 0.5], sizes) + [shares.covariance(), shares.entropy()],
        "divergence": shares.kl_divergence(tf.distributions.Dirichlet(sizes[:, ::-1])),
        "tallies": [with_gradient(x, counts, sizes) + [x.covariance(), x.mean()] for x in tallies],
        "poisson": with_gradient(more.Poisson(sizes), counts, sizes),
        "one hot": with_gradient(more.OneHotCategorical(sizes, dtype=tf.float32), [[0.0, 1.0, 0.0]], sizes),
        "relaxed": with_gradient(more.RelaxedOneHotCategorical(0.5, sizes), [0.2, 0.3, 0.5], sizes),
        "logs": with_gradient(more.ExpRelaxedOneHotCategorical(0.5, sizes), [-1.0, -1.0, -1.3], sizes),
        "coin": with_gradient(more.RelaxedBernoulli(2.0, sizes), 0.3, sizes),
    }


def case_composed(training):
    means, x = tf.constant([[0.5, -1.0], [2.0, 0.0]]), [0.1, 0.7]
    choice, diagonal = more.Categorical([0.3, -0.2]), more.MultivariateNormalDiag(means, [0.5, -2.0])
    tilted = more.MultivariateNormalTriL(means, [[1.0, 9.0], [0.5, 2.0]])
    full = more.MultivariateNormalFullCovariance(x, [[2.0, 0.5], [0.5, 1.0]])
    mixtures = [
        more.MixtureSameFamily(choice, diagonal),
        more.Mixture(choice, [more.Normal(0.0, 1.0), more.Laplace(1.0, 2.0)]),
    ]
    return {
        "tilted": with_gradient(tilted, x, means) + [tilted.entropy(), tilted.stddev()],
        "divergences": [more.kl_divergence(*pair) for pair in ((tilted, full), (diagonal, full), (full, diagonal))],
        "independent": with_gradient(more.Independent(more.Normal(means, 2.0), 1), x, means),
        "mixtures": [[each.log_prob(x), each.mean(), each.stddev(), tf.shape(each.sample(3))] for each in mixtures],
    }
