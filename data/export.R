# Exports the data frames of five installed R packages into this folder, with README.md and index.json.
# Run from this folder: Rscript export.R
packages <- c("ISLR", "carData", "MASS", "datasets", "ISLR2")  # the order that settles a clash of names
size_limit <- 1e6

exact_numbers <- function(x) {
  text <- rep("null", length(x))
  finite <- is.finite(x)
  short <- sprintf("%.15g", x[finite])
  # R's own reader can be one bit off, so a correctly rounding one decides whether 15 digits are enough.
  read_back <- jsonlite::fromJSON(paste0("[", paste(short, collapse = ","), "]"))
  text[finite] <- ifelse(read_back == x[finite], short, sprintf("%.17g", x[finite]))
  text[is.infinite(x)] <- ifelse(x[is.infinite(x)] > 0, "Infinity", "-Infinity")
  structure(paste0("[", paste(text, collapse = ","), "]"), class = "json")
}

describe_column <- function(name, x) {
  stopifnot(is.null(dim(x)) || ncol(x) == 1)
  type <- if (is.ordered(x)) "ordered" else if (is.factor(x)) "factor" else if (inherits(x, "Date")) "date" else typeof(x)
  values <- switch(type,
    ordered = , factor = as.integer(x) - 1L,
    date = format(x),
    double = exact_numbers(as.vector(x)),
    integer = , logical = , character = as.vector(x),
    stop("column ", name, " has type ", type)
  )
  column <- list(name = jsonlite::unbox(name), type = jsonlite::unbox(type), values = values)
  if (is.factor(x)) column$levels <- levels(x)
  column
}

export_frame <- function(frame, path) {
  content <- list(columns = unname(Map(describe_column, names(frame), frame)))
  if (!identical(rownames(frame), as.character(seq_len(nrow(frame))))) content$row_names <- rownames(frame)
  connection <- gzfile(path, "wb", compression = 9)
  writeLines(jsonlite::toJSON(content, json_verbatim = TRUE, na = "null"), connection, useBytes = TRUE)
  close(connection)
}

index <- NULL
for (package in packages) {
  dir.create(package, showWarnings = FALSE)
  for (name in sort(sub(" .*", "", data(package = package)$results[, "Item"]), method = "radix")) {
    frame <- getExportedValue(package, name)
    if (!is.data.frame(frame)) next
    path <- file.path(package, paste0(name, ".json.gz"))
    export_frame(frame, path)
    if (file.size(path) > size_limit) {
      message("left out for its size: ", path)
      file.remove(path)
    } else {
      index <- rbind(index, data.frame(package, name, rows = nrow(frame), columns = ncol(frame)))
    }
  }
}
writeLines(jsonlite::toJSON(index, dataframe = "columns"), "index.json")

sources <- read.delim("sources.tsv", quote = "")
index$source <- sources$source[match(paste(index$package, index$name), paste(sources$package, sources$name))]
stopifnot(!anyNA(index$source))
opening <- readLines("README.md")
page <- opening[seq_len(grep("^<!-- written by export.R", opening))]
for (package in packages) {
  about <- packageDescription(package)
  licence <- if (package == "datasets") "GPL-2 | GPL-3, as part of R" else about$License
  authors <- gsub("\\s+", " ", gsub("\\s*(\\[[^]]*\\]|\\([^)]*\\))", "", about$Author))
  sets <- index[index$package == package, ]
  page <- c(
    page, "", paste("##", package, about$Version), "",
    paste0("Packaged by ", authors, ". Licence: `", licence, "`."), "",
    "| Data set | Rows | Columns | Source |", "| --- | ---: | ---: | --- |",
    sprintf("| `%s` | %d | %d | %s |", sets$name, sets$rows, sets$columns, sets$source)
  )
}
writeLines(page, "README.md")
