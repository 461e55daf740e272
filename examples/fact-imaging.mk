# The DESI imaging paper's protocol with its baseline, PCA-LDA, beside two other classical models:
# ten draws of five training, four test and one validation patient. Unlike in the paper, the 900
# ions are chosen on training patients only. For finely binned profiles, set ALIGN="--align 0.1".
OUT = fact-imaging
BIN =
SPLIT = --train 5 --test 4 --validation 1 --repeats 10
ALIGN =
MODELS = pca-lda logistic forest
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

all: $(OUT)/scores.tsv

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-split $(SPLIT) $< | ms-norm $(ALIGN) --tic | ms-select --method abundance --top 900 | \
	  ms-norm --feature-min-max -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* --resample under $< -o $@

$(OUT)/scores.tsv: $(MODELS:%=$(OUT)/%.model.h5)
	$(EVAL) --by fold $^ -o $@
