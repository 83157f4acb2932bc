#ifndef RESNET_H
#define RESNET_H

#include <tenon.h>

// ResNet-18's logits for normalized images of the shape [batch, 3, height, width]. The weights have timm's names.
tn_tensor resnet18(tn_tensor_map weights, tn_tensor images);

#endif
