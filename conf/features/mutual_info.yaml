# Rank features by mutual information inside each fold; the sizes in k compete.
name: mutual_info
