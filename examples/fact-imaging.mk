# The DESI imaging paper's protocol: ten draws of five training, four test and one validation
# patient. Unlike in the paper, the 900 ions and the pretraining see no test patient. For finely
# binned profiles, set ALIGN="--align 0.1". The networks need a GPU at the paper's size.
#   all          PCA-LDA, beside two other classical models
#   foundation   the foundation models beside PCA-LDA
#   labels       each model with all labels, and with three tenths of them
#   pretraining  with those few labels: pretrained on all, on the few, and not at all
# Each of the last three also writes the paper's tests over folds, as NAME.published.tsv.
OUT = fact-imaging
BIN =
# Annotations, unless the sheet has the labels, such as slides/{slide}.geojson; and their placement.
# After editing one, touch $(OUT)/settings.
REGIONS =
PLACE =
SPLIT = --train 5 --test 4 --validation 1 --repeats 10
ALIGN =
MODELS = pca-lda logistic forest
# The file of DreaMS's weights. Without it, DreaMS is left out.
DREAMS =
# More options for every network.
TRAIN =
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

export REGIONS DREAMS
ABLATED = fact $(if $(DREAMS),dreams)
ANNOTATE = $(if $(REGIONS),ms-label --regions "$$REGIONS" $(PLACE),cat)
STEPS = ms-norm $(ALIGN) --tic | ms-select --method abundance --top 900 | ms-norm --feature-min-max
PUBLISHED = --model $* $(if $(filter dreams,$*),--weights "$$DREAMS")
PRETRAIN = ms-pretrain $(TRAIN) $(PUBLISHED) --checkpoint $@.progress
define COMPARE
$(EVAL) --as-published $^ -o $(@:.tsv=.published.tsv)
$(EVAL) --by fold $^ -o $@
endef

.PHONY: foundation labels pretraining
all: $(OUT)/scores.tsv
foundation: $(OUT)/foundation.tsv
labels: $(OUT)/labels.tsv
pretraining: $(ABLATED:%=$(OUT)/%.pretraining.tsv)

$(OUT)/split.h5: $(OUT)/binned.h5
	$(ANNOTATE) $< | ms-split $(SPLIT) | $(STEPS) -o $@

$(OUT)/few.h5: $(OUT)/binned.h5
	$(ANNOTATE) $< | ms-split $(SPLIT) --thin 0.3 | $(STEPS) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* --resample under $< -o $@

$(OUT)/%.few-labels.h5: $(OUT)/few.h5
	ms-train --model $* --resample under $< -o $@

$(OUT)/%.start.h5: $(OUT)/split.h5
	$(PRETRAIN) $< -o $@

$(OUT)/%.small-start.h5: $(OUT)/few.h5
	$(PRETRAIN) $< -o $@

$(OUT)/clap.network.h5: $(OUT)/split.h5
	$(NETWORK) --model clap $< -o $@

$(OUT)/%.network.h5: $(OUT)/split.h5 $(OUT)/%.start.h5
	$(NETWORK) --init $(word 2,$^) $< -o $@

$(OUT)/%.pretrained-on-all.h5: $(OUT)/few.h5 $(OUT)/%.start.h5
	$(NETWORK) --init $(word 2,$^) $< -o $@

$(OUT)/%.pretrained-on-few.h5: $(OUT)/few.h5 $(OUT)/%.small-start.h5
	$(NETWORK) --init $(word 2,$^) $< -o $@

$(OUT)/%.not-pretrained.h5: $(OUT)/few.h5
	$(NETWORK) $(PUBLISHED) --param pretrain=none $< -o $@

$(OUT)/scores.tsv: $(MODELS:%=$(OUT)/%.model.h5)
	$(EVAL) --by fold $^ -o $@

$(OUT)/foundation.tsv: $(patsubst %,$(OUT)/%.network.h5,$(ABLATED) clap-simclr clap) $(OUT)/pca-lda.model.h5
	$(COMPARE)

$(OUT)/labels.tsv: $(foreach kind,network pretrained-on-all,$(ABLATED:%=$(OUT)/%.$(kind).h5)) $(OUT)/pca-lda.model.h5 $(OUT)/pca-lda.few-labels.h5
	$(COMPARE)

$(OUT)/%.pretraining.tsv: $(OUT)/%.pretrained-on-all.h5 $(OUT)/%.pretrained-on-few.h5 $(OUT)/%.not-pretrained.h5
	$(COMPARE)

figures: $(OUT)/compare.pdf $(OUT)/map.pdf
$(OUT)/compare.pdf $(OUT)/map.pdf: $(MODELS:%=$(OUT)/%.model.h5)
$(OUT)/compare.pdf: OPTIONS = --metric auc,balanced_accuracy
