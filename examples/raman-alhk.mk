# Raman feature fusion with MSEA-ALHK: raw, PCA, ReliefF and fused features on the same ten random
# splits. Unlike in the paper, SMOTE and the search see training patients only.
OUT = raman-alhk
BIN = --axis raman
SPLIT = --test 0.33 --repeats 10
TUNE = --method msea
# The paper chose these for breast tissue by eye. Choose yours without looking at the classes.
BANDS = 853,968,1064,1244,1279,1417,1632,1743
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

SELECT_raw = cat
SELECT_pca = ms-select --method pca --components 0.95
SELECT_relieff = ms-select --method relieff --bands $(BANDS) --top 3
SELECT_fusion = ms-select --method fusion --components 0.95 --bands $(BANDS) --top 3
ALHK = ms-tune --model alhk --resample smote

all: $(OUT)/scores.tsv $(OUT)/sobol.tsv

$(OUT)/split.h5: $(OUT)/binned.h5
	ms-norm --savgol 11,3 --snv --baseline airpls --crop 700:1800 $< | ms-split $(SPLIT) -o $@

$(OUT)/%.model.h5: $(OUT)/split.h5
	$(SELECT_$*) $< | $(ALHK) $(TUNE) --write-trials $(OUT)/$*.trials.tsv -o $@

$(OUT)/scores.tsv: $(patsubst %,$(OUT)/%.model.h5,raw pca relieff fusion)
	$(EVAL) $^ -o $@

$(OUT)/sobol.tsv: $(OUT)/split.h5
	$(SELECT_fusion) $< | $(ALHK) $(TUNE) --write-sobol $@ \
	  --write-matrix $(OUT)/cross-validation-matrix.tsv > /dev/null

figures: $(patsubst %,$(OUT)/%.pdf,steps spectra split compare surface cube sobol)
$(OUT)/steps.pdf: $(OUT)/binned.h5 $(OUT)/split.h5
$(OUT)/spectra.pdf $(OUT)/split.pdf: $(OUT)/split.h5
$(OUT)/spectra.pdf: OPTIONS = --mark $(BANDS)
$(OUT)/compare.pdf: $(OUT)/scores.tsv
$(OUT)/surface.pdf $(OUT)/cube.pdf: $(OUT)/fusion.model.h5
$(OUT)/sobol.pdf: $(OUT)/sobol.tsv
