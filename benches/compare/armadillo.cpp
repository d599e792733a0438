// Armadillo's side of the comparison: `armadillo full|diagonal ROWS MEANS D STEPS` starts from
// MEANS with unit covariances and prints the seconds, the steps taken and the log-likelihood.
// ROWS and MEANS hold doubles, one row after another.

#include <armadillo>
#include <iomanip>
#include <sstream>

static arma::mat read(const char *path, arma::uword d) {
    arma::vec cells;
    cells.load(path, arma::raw_binary);
    return arma::reshape(cells, d, cells.n_elem / d);
}

template <class Model, class Covariances>
static void run(const arma::mat &rows, const arma::mat &means, const Covariances &covariances, int steps) {
    const arma::uword k = means.n_cols;
    Model model;
    std::ostringstream log;
    arma::wall_clock whole, one;
    double best = arma::datum::inf;
    for (whole.tic(); whole.toc() < 0.5;) {
        model.set_params(means, covariances, arma::rowvec(k, arma::fill::value(1.0 / k)));
        // It stops once the likelihood is flat, so its log is kept to count the steps.
        log.str("");
        auto *terminal = std::cout.rdbuf(log.rdbuf());
        one.tic();
        model.learn(rows, k, arma::eucl_dist, arma::keep_existing, 0, steps, 1e-30, true);
        best = std::min(best, one.toc());
        std::cout.rdbuf(terminal);
    }
    int taken = 0;
    std::istringstream lines(log.str());
    for (std::string line; std::getline(lines, line);) taken += line.find("iteration") != std::string::npos;
    std::cout << std::defaultfloat << std::setprecision(17) << best << ' ' << taken << ' ' << model.sum_log_p(rows) << '\n';
}

int main(int, char **arguments) {
    const arma::uword d = std::stoul(arguments[4]);
    const arma::mat rows = read(arguments[2], d), means = read(arguments[3], d);
    const int steps = std::stoi(arguments[5]);
    if (std::string(arguments[1]) == "full") {
        arma::cube covariances(d, d, means.n_cols);
        covariances.each_slice() = arma::mat(d, d, arma::fill::eye);
        run<arma::gmm_full>(rows, means, covariances, steps);
    } else {
        run<arma::gmm_diag>(rows, means, arma::mat(d, means.n_cols, arma::fill::ones), steps);
    }
}
