import numpy as np
import tensorflow as tf
import tensorflow.contrib.slim.nets as nets
from tensorflow.contrib.slim.nets import resnet_v2
from tensorflow.contrib.slim.python.slim.nets import inception_v3, resnet_utils
from tensorflow.contrib.slim.python.slim.nets.resnet_v1 import resnet_v1, resnet_v1_block

slim = tf.contrib.slim


def images(count, rows, columns):
    return tf.constant(np.random.RandomState(0).uniform(-1, 1, (count, rows, columns, 3)), tf.float32)


def case_small_resnet_v1():
    blocks = [resnet_v1_block("first", 2, 2, 2), resnet_v1_block("second", 2, 1, 2)]
    with slim.arg_scope(resnet_utils.resnet_arg_scope(0.01, batch_norm_epsilon=0.01)):
        return resnet_v1(images(3, 34, 29), blocks, 4)


def case_small_dilated_resnet_v2():
    units = [{"depth": 6, "depth_bottleneck": 3, "stride": 2}] * 2
    blocks = [resnet_v2.resnet_v2_block("a", 2, 1, 2), resnet_utils.Block("b", resnet_v2.bottleneck, units)]
    with tf.variable_scope("outer"), slim.arg_scope(resnet_v2.resnet_arg_scope()):
        resnet_v2.resnet_v2(images(2, 33, 40), blocks, output_stride=8, scope="net")
        return resnet_v2.resnet_v2(images(2, 40, 33), blocks, None, False, False, 8, reuse=True, scope="net")


def case_small_inception_v2():
    with slim.arg_scope(nets.inception.inception_v2_arg_scope()):
        return nets.inception.inception_v2_base(images(2, 60, 64), "Mixed_4a", 4, 0.25)


def resnet(network):
    with slim.arg_scope(resnet_v2.resnet_arg_scope()):
        return network(images(1, 33, 33), 5, is_training=False, output_stride=16)


def case_resnet_v1_50():
    return resnet(nets.resnet_v1.resnet_v1_50)


def case_resnet_v2_101():
    return resnet(resnet_v2.resnet_v2_101)


def case_resnet_v1_152():
    return resnet(nets.resnet_v1.resnet_v1_152)


def case_resnet_v2_200():
    return resnet(resnet_v2.resnet_v2_200)


def vgg(network, **options):
    with slim.arg_scope(nets.vgg.vgg_arg_scope()):
        return network(images(1, network.default_image_size, 224), 5, is_training=False, **options)


def case_vgg_a():
    return vgg(nets.vgg.vgg_a, spatial_squeeze=False)


def case_vgg_16():
    return vgg(nets.vgg.vgg_16)


def case_vgg_19():
    return vgg(nets.vgg.vgg_19, scope="other")


def case_inception_v1():
    with slim.arg_scope(nets.inception.inception_v1_arg_scope()):
        return nets.inception.inception_v1(images(1, 224, 224), 5, is_training=False)


def case_inception_v2():
    with slim.arg_scope(nets.inception.inception_v2_arg_scope()):
        return nets.inception.inception_v2(images(1, 100, 70), 5, is_training=False)


def case_inception_v3():
    with slim.arg_scope(inception_v3.inception_v3_arg_scope()):
        return inception_v3.inception_v3(images(1, 150, 139), 5, is_training=False)
