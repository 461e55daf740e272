# Runs steps with MALDIquant, as quickly as it can be asked to.
# Usage: Rscript maldiquant.R AXIS SPECTRA OUTPUT CORES STEP...
# AXIS is raw float64; SPECTRA and OUTPUT are raw float32, one spectrum after another.
suppressPackageStartupMessages(library(MALDIquant))
arguments <- commandArgs(trailingOnly = TRUE)
mz <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
bytes <- 4 * length(mz)
count <- file.size(arguments[2]) / bytes
cores <- min(as.integer(arguments[4]), count)

of_each <- list(
  sqrt = function(one) transformIntensity(one, method = "sqrt"),
  savgol = function(one) smoothIntensity(one, method = "SavitzkyGolay", halfWindowSize = 10),
  snip = function(one) removeBaseline(one, method = "SNIP", iterations = 100),
  tophat = function(one) removeBaseline(one, method = "TopHat", halfWindowSize = 100),
  tic = function(one) calibrateIntensity(one, method = "TIC"),
  median = function(one) calibrateIntensity(one, method = "median")
)
peaks_in <- function(all, snr) detectPeaks(all, halfWindowSize = 10, SNR = snr, mc.cores = cores)
of_all <- list(
  pqn = function(all) calibrateIntensity(all, method = "PQN"),
  align = function(all) {
    peaks <- peaks_in(all, 4.5)
    reference <- referencePeaks(peaks, minFrequency = 0.2, tolerance = 0.002)
    warpMassSpectra(all, determineWarpingFunctions(peaks, reference, 0.002, "linear"))
  },
  peaks = function(all) {
    peaks <- filterPeaks(binPeaks(peaks_in(all, 4), tolerance = 0.002), minFrequency = 0.1)
    asplit(intensityMatrix(peaks, all), 1)
  }
)
of_each <- of_each[intersect(arguments[-(1:4)], names(of_each))]
of_all <- of_all[intersect(arguments[-(1:4)], names(of_all))]

# Each core reads its own share and, unless a step needs all spectra, writes it too.
treat <- function(rows) {
  source <- file(arguments[2], "rb")
  target <- file(arguments[3], "r+b")
  on.exit({ close(source); close(target) })
  seek(source, (rows[1] - 1) * bytes)
  seek(target, (rows[1] - 1) * bytes, rw = "write")
  lapply(rows, function(row) {
    spectrum <- createMassSpectrum(mz, readBin(source, "double", length(mz), size = 4))
    for (step in of_each) spectrum <- step(spectrum)
    if (length(of_all)) spectrum else writeBin(intensity(spectrum), target, size = 4)
  })
}

invisible(file.create(arguments[3]))
sharing <- if (length(of_each)) cores else 1
results <- parallel::mclapply(parallel::splitIndices(count, sharing), treat, mc.cores = sharing)
stopifnot(!vapply(results, inherits, TRUE, "try-error"))
if (length(of_all)) {
  rows <- unlist(results)
  for (step in of_all) rows <- step(rows)
  target <- file(arguments[3], "wb")
  for (row in rows) writeBin(if (isS4(row)) intensity(row) else c(row), target, size = 4)
  close(target)
}
