# An ImageNet U-Net from segmentation-models-pytorch. It downloads its weights, and wants a GPU.
model: unet:resnet18
weights: imagenet
