"""Sessions, models and settings that reach their code by a roundabout way."""

from tests.harness.converting import converted


def test_a_thread_hands_its_model_to_code_that_asks_for_the_default_session():
    result = converted("""
        import threading
        import tensorflow as tf

        class Policy:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [2])
                self.y = self.x * tf.get_variable("gain", [2])

            def act(self, x):
                return tf.get_default_session().run(self.y, {self.x: x})

        class Player(threading.Thread):
            def __init__(self, sess, policy):
                super().__init__()
                self.sess, self.policy = sess, policy

            def run(self):
                with self.sess.as_default():
                    print(self.policy.act([1, 2]))

        policy = Policy()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            Player(sess, policy).start()
    """)
    assert not result.errors and result.text.count("strategy.scope()") == 1


def test_the_strategy_precedes_a_constructor_whose_object_has_no_name():
    result = converted("""
        import tensorflow as tf

        class Scorer:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [2])
                self.y = self.x * tf.get_variable("gain", [2])
                self.sess = tf.Session()
                self.sess.run(tf.global_variables_initializer())

            def score(self):
                print(self.sess.run(self.y, {self.x: [1, 2]}))

        if __name__ == "__main__":
            Scorer().score()
    """)
    methods = result.text[result.text.index("def score") : result.text.index("__main__")]
    assert not result.errors and "multi_worker_strategy" not in methods


def test_options_that_each_branch_takes_its_own_keys_from_are_no_fault():
    result = converted("""
        import sys
        import tensorflow as tf

        class Trainer:
            def __init__(self, options):
                self.options = options

            def optimizer(self):
                if sys.argv[1:]:
                    return tf.train.MomentumOptimizer(0.1, self.options.pop("momentum"))
                return tf.train.AdamOptimizer(**self.options)

        Trainer(dict(momentum=0.9) if sys.argv[1:] else dict(beta1=0.5)).optimizer()
    """)
    assert not result.errors
