# MS1Former's input and protocol with classical models: each run collapsed over time, divided by its
# highest bin, in five folds. PROTEINS=proteinGroups.txt adds the paper's forest on identified
# proteins; the sheet then needs the column 'sample'.
OUT = ms1former
BIN = --range 260:1800 --width 0.1 --per file
SPLIT = --folds 5
MODELS = logistic forest
PROTEINS =
export PROTEINS
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

all: $(OUT)/scores.tsv $(if $(PROTEINS),$(OUT)/proteins.tsv)

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --max $< | ms-split $(SPLIT) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* $< -o $@

$(OUT)/scores.tsv: $(MODELS:%=$(OUT)/%.model.h5)
	$(EVAL) --by fold $^ -o $@

$(OUT)/proteins.tsv: $(OUT)/settings FORCE
	ms-bin "$$PROTEINS" | ms-label --samples "$$SAMPLES" --on sample | \
	  ms-norm --impute half-min --log | ms-split $(SPLIT) | ms-train --model forest | $(EVAL) -o $@
