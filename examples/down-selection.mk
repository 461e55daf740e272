# Feature down-selection: all features, the 1,000 and the 10 most abundant, and the 10 best by
# t-test, each with XGBoost, compared by DeLong's test. The paper's other splits are
# SPLIT="--test 0.9" and SPLIT=--leave-one-out.
OUT = down-selection
BIN =
SPLIT = --test 0.1
MODEL = xgboost --param n_estimators=50
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

ARMS = all abundance-1000 abundance-10 ttest-10
# An arm's name is its method and its count.
select = ms-select --method $(subst -, --top ,$(1))

all: $(OUT)/scores.tsv $(OUT)/sizes.txt

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --tic $< | ms-split $(SPLIT) -o $@

$(OUT)/all.model.h5: $(OUT)/split.h5
	ms-train --model $(MODEL) $< -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	$(call select,$*) $< | ms-train --model $(MODEL) -o $@

$(OUT)/%.shrunk.h5: $(OUT)/split.h5
	$(call select,$*) --shrink $< -o $@

$(OUT)/scores.tsv: $(ARMS:%=$(OUT)/%.model.h5)
	$(EVAL) $^ -o $@

$(OUT)/sizes.txt: $(OUT)/split.h5 $(patsubst %,$(OUT)/%.shrunk.h5,$(filter-out all,$(ARMS)))
	wc -c $^ > $@

figures: $(OUT)/roc.pdf $(OUT)/compare.pdf
$(OUT)/roc.pdf $(OUT)/compare.pdf: $(ARMS:%=$(OUT)/%.model.h5)
$(OUT)/compare.pdf: OPTIONS = --metric auc
