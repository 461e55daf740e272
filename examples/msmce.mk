# MSMCE's protocol: a fixed test set, six folds in the rest, and each fold's model scored on the test
# set. For SpiderMass data give BIN="--width 0.1 --min-tic 1e4".
#   all        the classical baselines
#   backbones  each of five networks beside the same behind MSMCE, and their costs
#   ablation   ResNet-50 with MSMCE's parts added one by one
OUT = msmce
BIN = --width 0.1 --per window --window 10
SPLIT = --test 0.1 --folds 6
MODELS = svm-rbf forest lda
BACKBONES = resnet50 densenet121 efficientnet-b0 lstm transformer
# More options for every network. The paper has --batch-size 64 for LC-MS.
TRAIN =
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

.PHONY: backbones ablation
all: $(OUT)/scores.tsv
backbones: $(BACKBONES:%=$(OUT)/%.scores.tsv) $(OUT)/costs.tsv
ablation: $(OUT)/ablation.tsv

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --tic $< | ms-split $(SPLIT) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* --param class_weight=none $< -o $@

$(OUT)/%.network.h5: $(OUT)/split.h5
	$(NETWORK) --model $* $< -o $@

$(OUT)/%.stage.h5: $(OUT)/split.h5
	$(NETWORK) --model msmce-resnet50 --param stage=$* $< -o $@

$(OUT)/scores.tsv: $(MODELS:%=$(OUT)/%.model.h5)
	$(EVAL) --by fold $^ -o $@

$(OUT)/%.scores.tsv: $(OUT)/msmce-%.network.h5 $(OUT)/%.network.h5
	$(EVAL) --by fold $^ -o $@

NETWORKS = $(foreach name,$(BACKBONES),$(OUT)/$(name).network.h5 $(OUT)/msmce-$(name).network.h5)
$(OUT)/costs.tsv: $(NETWORKS)
	for each in $^; do \
	  ms-info $$each | grep -E '^(model|parameters|operations|training_memory)' || exit; done > $@

ABLATION = $(addprefix $(OUT)/,resnet50.network.h5 encoder.stage.h5 channels.stage.h5 msmce-resnet50.network.h5)
$(OUT)/ablation.tsv: $(ABLATION)
	$(EVAL) --by fold $^ -o $@

figures: $(patsubst %,$(OUT)/%.pdf,tsne confusion training radar)
$(OUT)/tsne.pdf: $(OUT)/split.h5
$(OUT)/confusion.pdf $(OUT)/radar.pdf: $(NETWORKS)
$(OUT)/training.pdf: $(ABLATION)
