# MS1Former's protocol: each run trimmed, collapsed over time and divided by its highest bin, in five
# folds. The article trims Orbitrap runs with TRIM="--trim-below 3e7".
#   all         classical models on that input
#   network     MS1Former beside them
#   widths      MS1Former at each of WIDTHS
#   external    MS1Former on the sheet EXTERNAL
#   mspectraai  a vote of single scans
#   resnet18    tensors of DIA runs
#   proteins    a forest on PROTEINS=proteinGroups.txt; the sheet needs the column 'sample'
OUT = ms1former
TRIM = --trim 0.14:0.406
BIN = --range 260:1800 --width 0.1 --per file $(TRIM)
SPLIT = --folds 5
MODELS = logistic forest
WIDTHS = 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1
SCANS = --range 350:1800 --width 3.625
DIA = --dia 32 --range 400:1500
# More options for every network.
TRAIN =
PROTEINS =
EXTERNAL =
export PROTEINS EXTERNAL
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

.PHONY: network widths external mspectraai resnet18 proteins
all: $(OUT)/scores.tsv $(if $(PROTEINS),proteins)
network widths external mspectraai resnet18 proteins: %: $(OUT)/%.tsv
# Ends a pipe that bins the study in another way.
TRAINED = ms-norm --max | ms-split $(SPLIT) | $(NETWORK) -o $@ --model

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --max $< | ms-split $(SPLIT) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	ms-train --model $* $< -o $@

$(OUT)/ms1former.h5: $(OUT)/split.h5
	$(NETWORK) --model ms1former $< -o $@

$(OUT)/width-%.h5: $(OUT)/settings
	ms-bin --samples "$$SAMPLES" $(BIN) --width $* | $(TRAINED) ms1former

$(OUT)/mspectraai.h5: $(OUT)/settings
	ms-bin --samples "$$SAMPLES" $(SCANS) | $(TRAINED) mspectraai

$(OUT)/resnet18.h5: $(OUT)/settings
	ms-bin --samples "$$SAMPLES" $(DIA) | $(TRAINED) resnet18

$(OUT)/scores.tsv $(OUT)/network.tsv: $(MODELS:%=$(OUT)/%.model.h5)
$(OUT)/network.tsv: $(OUT)/ms1former.h5
$(OUT)/widths.tsv: $(WIDTHS:%=$(OUT)/width-%.h5)
$(OUT)/mspectraai.tsv: $(OUT)/mspectraai.h5
$(OUT)/resnet18.tsv: $(OUT)/resnet18.h5
$(patsubst %,$(OUT)/%.tsv,scores network widths mspectraai resnet18):
	$(EVAL) --by fold $^ -o $@

$(OUT)/external.tsv: $(OUT)/ms1former.h5 FORCE
	ms-predict $< --samples "$${EXTERNAL:?give EXTERNAL=sheet.csv}" | $(EVAL) -o $@

$(OUT)/proteins.tsv: $(OUT)/settings FORCE
	ms-bin "$$PROTEINS" | ms-label --samples "$$SAMPLES" --on sample | \
	  ms-norm --impute half-min --log | ms-split $(SPLIT) | ms-train --model forest | $(EVAL) -o $@

figures: $(patsubst %,$(OUT)/%.pdf,spectra roc sweep importances)
$(OUT)/spectra.pdf: $(OUT)/split.h5
$(OUT)/roc.pdf: $(MODELS:%=$(OUT)/%.model.h5) $(OUT)/ms1former.h5
$(OUT)/sweep.pdf: $(OUT)/widths.tsv
$(OUT)/sweep.pdf: OPTIONS = --against 'Bin width (m/z)'
$(OUT)/importances.pdf: $(OUT)/ms1former.h5
