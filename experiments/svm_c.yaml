# Which C suits an RBF SVM on the breast-cancer data?
defaults:
  - override /data: breast_cancer
  - override /families: [svm]

name: svm_c
