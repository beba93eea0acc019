# The consensus and the test of k of `run cluster`, with its defaults: Rscript cluster.R COHORT_DIR OUT_DIR
# It applies no probe filter, and has no diagnostics or association tests.
suppressPackageStartupMessages({
  library(data.table)
  library(matrixStats)
})
arguments <- commandArgs(trailingOnly = TRUE)
cohort_file <- function(name) file.path(arguments[1], name)
write_output <- function(table, name) fwrite(table, file.path(arguments[2], name), sep = "\t")
map_tasks <- function(items, task) parallel::mclapply(items, task, mc.cores = 2)
k_values <- 2:8
setDTthreads(2)
RNGkind("L'Ecuyer-CMRG")
set.seed(1)

samples <- fread(cohort_file("samples.tsv"), colClasses = "character")[tissue == "tumor"]
header <- names(fread(cohort_file("betas.tsv"), nrows = 0))
sample_ids <- unique(samples[sample %in% header][order(sample)], by = "patient")$sample
betas <- as.matrix(fread(cohort_file("betas.tsv"), select = c(header[1], sample_ids)), rownames = header[1])
load_seconds <- proc.time()[["elapsed"]]

variances <- rowVars(betas, na.rm = TRUE)
variances[rowCounts(betas, value = NA_real_) > 0.1 * ncol(betas)] <- NA
betas <- betas[head(order(-variances, na.last = NA), 2000), ]
is_missing <- is.na(betas)
betas[is_missing] <- rowMedians(betas, na.rm = TRUE)[row(betas)[is_missing]]
decomposition <- eigen(crossprod(betas - rowMeans(betas)), symmetric = TRUE)
eigenvalues <- decomposition$values
noise <- (betas - rowMeans(betas)) * sample(c(-1, 1), length(betas), replace = TRUE)
threshold <- 4 / 3 * eigen(crossprod(noise), symmetric = TRUE, only.values = TRUE)$values[1]
components <- seq_len(min(max(sum(eigenvalues > threshold), 2), 20))
singular_values <- sqrt(eigenvalues[components])
points <- decomposition$vectors[, components] %*% diag(singular_values)
sample_count <- nrow(points)

run_kmeans <- function(x, centers, starts = 3) kmeans(x, centers, iter.max = 50, nstart = starts)$cluster
compute_centers <- function(x, labels) rowsum(x, labels) / as.vector(table(labels))

build_partition <- function(k) {
  membership <- matrix(0, sample_count, 100 * k)
  is_sampled <- matrix(0, sample_count, 100)
  for (run in 1:100) {
    rows <- sample(sample_count, ceiling(0.8 * sample_count))
    membership[cbind(rows, (run - 1) * k + run_kmeans(points[rows, ], k))] <- 1
    is_sampled[rows, run] <- 1
  }
  consensus <- tcrossprod(membership) / pmax(tcrossprod(is_sampled), 1)
  run_kmeans(points, compute_centers(points, cutree(hclust(as.dist(1 - consensus), "average"), k)), 1)
}

# The largest edge of the minimum spanning tree of the separations is the top of their single-linkage tree.
measure_widest_gap <- function(x, labels) {
  clusters <- which(tabulate(labels) >= 5)
  if (length(clusters) < 2) return(0)
  centers <- compute_centers(x, labels)[as.character(clusters), , drop = FALSE]
  spreads <- sapply(seq_along(clusters), function(index) {
    colSds(x[labels == clusters[index], , drop = FALSE] %*% (t(centers) - centers[index, ]))
  })
  max(hclust(as.dist(as.matrix(dist(centers))^2 / (spreads + t(spreads))), "single")$height)
}

partitions <- map_tasks(k_values, build_partition)
separations <- sapply(partitions, measure_widest_gap, x = points)
separations <- pmin(separations, sapply(k_values, function(k) measure_widest_gap(points, run_kmeans(points, k, 5))))
null <- scale(do.call(rbind, map_tasks(1:99, function(index) {
  uniform <- scale(matrix(runif(length(points)), sample_count), scale = FALSE)
  x <- qr.Q(qr(uniform)) %*% diag(singular_values)
  sapply(k_values, function(k) {
    max(sapply(list(x, cbind(cos(pi * runif(sample_count)))), function(cloud) measure_widest_gap(cloud, run_kmeans(cloud, k, 5))))
  })
})))
z_scores <- (separations - attr(null, "scaled:center")) / attr(null, "scaled:scale")
p_values <- sapply(z_scores, function(z) (1 + sum(rowMaxs(null) >= z)) / 100)

write_output(data.table(k = k_values, separation = separations, p = p_values), "solutions.tsv")
write_output(data.table(k = rep(k_values, each = sample_count), sample_id = sample_ids, cluster = unlist(partitions)), "members.tsv")
write_output(data.table(stage = c("load", "cluster"), seconds = c(load_seconds, proc.time()[["elapsed"]] - load_seconds)), "timings.tsv")
