# MSMCE's protocol with its classical baselines: a fixed test set, six folds in the rest, and each
# fold's model scored on the test set. For SpiderMass data give BIN="--width 0.1 --min-tic 1e4".
OUT = msmce
BIN = --width 0.1 --per window --window 10
SPLIT = --test 0.1 --folds 6
MODELS = svm-rbf forest lda
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

all: $(OUT)/scores.tsv

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --tic $< | ms-split $(SPLIT) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* --param class_weight=none $< -o $@

$(OUT)/scores.tsv: $(MODELS:%=$(OUT)/%.model.h5)
	$(EVAL) --by fold $^ -o $@
