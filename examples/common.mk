# Shared by the papers' Makefiles. Run one as: make -f examples/NAME.mk SAMPLES=sheet.csv
SHELL = bash
.SHELLFLAGS = -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL = all

# The shell reads the sheet's path from the environment, so it may hold spaces and quotes.
export SAMPLES
ifeq ($(SAMPLES),)
$(error give SAMPLES=sheet.csv)
endif

# The class that sensitivity refers to.
POSITIVE =
export POSITIVE
EVAL = ms-eval $(if $(POSITIVE),--positive "$$POSITIVE")
# After an interruption, make goes on where a network stopped.
NETWORK = ms-train $(TRAIN) --checkpoint $@.progress

# Everything is made again after a change to the sheet or to a variable.
$(OUT)/settings: FORCE
	@mkdir -p $(OUT)
	@{ cksum "$$SAMPLES"; echo '$(BIN) $(SPLIT) $(TUNE) $(BANDS) $(MODEL) $(ALIGN) $(TRAIN) $(SCANS) $(DIA) $(PLACE)' "$$POSITIVE" "$$REGIONS" "$$DREAMS"; } > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(OUT)/binned.h5: $(OUT)/settings
	ms-bin --samples "$$SAMPLES" $(BIN) -o $@

# A figure of all that a rule lists. The first part of its name is its kind.
$(OUT)/%.pdf:
	ms-plot $(basename $*) $^ $(OPTIONS) -o $@

.PHONY: all figures FORCE
