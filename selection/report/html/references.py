"""The works that a methods paragraph may cite, by how it cites them."""

_WORKS = {
    "Bergstra and Bengio 2012": "Bergstra, J. and Bengio, Y. (2012). Random search for hyper-parameter optimization. "
    "Journal of Machine Learning Research 13, 281–305.",
    "Breiman 2001": "Breiman, L. (2001). Random forests. Machine Learning 45(1), 5–32.",
    "Breiman et al. 1984": "Breiman, L., Friedman, J. H., Olshen, R. A. and Stone, C. J. (1984). "
    "Classification and Regression Trees. Wadsworth.",
    "Caruana et al. 2004": "Caruana, R., Niculescu-Mizil, A., Crew, G. and Ksikes, A. (2004). Ensemble selection from "
    "libraries of models. Proceedings of the 21st International Conference on Machine Learning, 18.",
    "Cleveland and Devlin 1988": "Cleveland, W. S. and Devlin, S. J. (1988). Locally weighted regression: an approach "
    "to regression analysis by local fitting. Journal of the American Statistical Association 83(403), 596–610.",
    "Clopper and Pearson 1934": "Clopper, C. J. and Pearson, E. S. (1934). The use of confidence or fiducial limits "
    "illustrated in the case of the binomial. Biometrika 26(4), 404–413.",
    "Cortes and Vapnik 1995": "Cortes, C. and Vapnik, V. (1995). Support-vector networks. "
    "Machine Learning 20(3), 273–297.",
    "Cox 1958": "Cox, D. R. (1958). Two further applications of a model for binary regression. "
    "Biometrika 45(3/4), 562–565.",
    "DeLong et al. 1988": "DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under "
    "two or more correlated receiver operating characteristic curves. Biometrics 44(3), 837–845.",
    "Demšar 2006": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. "
    "Journal of Machine Learning Research 7, 1–30.",
    "Friedman 2001": "Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. "
    "Annals of Statistics 29(5), 1189–1232.",
    "Furnival and Wilson 1974": "Furnival, G. M. and Wilson, R. W. (1974). Regressions by leaps and bounds. "
    "Technometrics 16(4), 499–511.",
    "Geurts et al. 2006": "Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. "
    "Machine Learning 63(1), 3–42.",
    "Guyon and Elisseeff 2003": "Guyon, I. and Elisseeff, A. (2003). An introduction to variable and feature "
    "selection. Journal of Machine Learning Research 3, 1157–1182.",
    "Hoerl and Kennard 1970": "Hoerl, A. E. and Kennard, R. W. (1970). Ridge regression: biased estimation for "
    "nonorthogonal problems. Technometrics 12(1), 55–67.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6(2), 65–70.",
    "Kohavi and John 1997": "Kohavi, R. and John, G. H. (1997). Wrappers for feature subset selection. "
    "Artificial Intelligence 97(1–2), 273–324.",
    "Korn and Graubard 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with "
    "small expected number of positive counts estimated from survey data. Survey Methodology 24(2), 193–201.",
    "Nadeau and Bengio 2003": "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning 52(3), 239–281.",
    "Nogueira et al. 2018": "Nogueira, S., Sechidis, K. and Brown, G. (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174), 1–54.",
    "Ojala and Garriga 2010": "Ojala, M. and Garriga, G. C. (2010). Permutation tests for studying classifier "
    "performance. Journal of Machine Learning Research 11, 1833–1863.",
    "Pudil et al. 1994": "Pudil, P., Novovičová, J. and Kittler, J. (1994). Floating search methods in feature "
    "selection. Pattern Recognition Letters 15(11), 1119–1125.",
    "Pedregosa et al. 2011": "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in Python. "
    "Journal of Machine Learning Research 12, 2825–2830.",
    "Tashman 2000": "Tashman, L. J. (2000). Out-of-sample tests of forecasting accuracy: an analysis and review. "
    "International Journal of Forecasting 16(4), 437–450.",
    "Tibshirani 1996": "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. "
    "Journal of the Royal Statistical Society B 58(1), 267–288.",
    "Tsamardinos et al. 2018": "Tsamardinos, I., Greasidou, E. and Borboudakis, G. (2018). Bootstrapping the "
    "out-of-sample predictions for efficient and accurate cross-validation. Machine Learning 107(12), 1895–1922.",
    "Varma and Simon 2006": "Varma, S. and Simon, R. (2006). Bias in error estimation when using cross-validation "
    "for model selection. BMC Bioinformatics 7, 91.",
    "Vickers and Elkin 2006": "Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis: a novel method for "
    "evaluating prediction models. Medical Decision Making 26(6), 565–574.",
    "Wold et al. 2001": "Wold, S., Sjöström, M. and Eriksson, L. (2001). PLS-regression: a basic tool of "
    "chemometrics. Chemometrics and Intelligent Laboratory Systems 58(2), 109–130.",
    "Zou and Hastie 2005": "Zou, H. and Hastie, T. (2005). Regularization and variable selection via the elastic "
    "net. Journal of the Royal Statistical Society B 67(2), 301–320.",
}


def cited_in(text: str) -> list[str]:
    """Return the full reference of each work that the text cites."""
    return [reference for citation, reference in _WORKS.items() if citation in text]
