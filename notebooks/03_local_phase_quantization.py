# %% [markdown]
# # 3. Local phase quantization

# %% [markdown] tags=["objectives"]
# **You will learn** to
#
# - turn a small window of pixels into one code;
# - turn an image into a histogram of codes, in a few lines of Python;
# - measure what blur and rotation do to that histogram.
#
# **Time:** 45 minutes.

# %% tags=["parameters"]
# Parameters: None means the default. A relative path starts in this notebook's folder in
# JupyterLab, and in the current folder under papermill or `woodlib book`.
data = None  # a folder, manifest or .h5 file, as "my-wood"; None is simulated wood
out = None  # a folder to save the figures and tables in
n_jobs = None  # the number of workers; None uses every core
family = None  # keep only one family, as "Fagaceae"
planes = None  # some of "transverse,tangential,radial"
resolution = None  # the µm per pixel to work at, as 2.94
crop = None  # margins to cut off, in pixels, as "80,0,0,0" for top, bottom, left, right
lpq_window = None  # the side of the LPQ window in pixels: 3, 5, 7 and so on
group_name = None  # what the page calls a held-out group, as "specimen"

# %%
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.signal import convolve

from woodlib.book.chapter import open_chapter
from woodlib.book.examples import grey_examples, histogram_distances
from woodlib.features.lpq import TOLERANCE, decorrelation, lpq, lpq_codes
from woodlib.images import stretch
from woodlib.plots.texture import blur_curves, code_histograms, kernel_row, window_to_code

page = open_chapter("03_local_phase_quantization", globals())
M = page.parameters.lpq_window  # the side of the window, in pixels

# One stretched image for each of a few species, and at most 400 × 400 pixels of it.
examples = [
    example._replace(pixels=stretch(example.pixels)[:400, :400])
    for example in grey_examples(page.collection, page.parameters, most=8)
]
image = examples[0].pixels

# %% [markdown]
# Two images of one species never match pixel for pixel. The vessels lie in other places, and so does
# every fibre. What the two share is their **texture**: the small patterns that come back all over
# the image.
#
# **How can we describe a texture by a short list of numbers?**
#
# Such numbers are called **features**. The first paper uses **local phase quantization**, or LPQ.
# It gives a code to the small pattern around each pixel, and then counts the codes.
#
# ## Ask a window eight questions
#
# A **window** is a small square of pixels. We compare it with eight wave patterns, called
# **kernels**. The waves run in four directions. Each direction has a cosine, which is symmetric and
# looks for a line, and a sine, which looks for an edge.

# %%
x = np.arange(M) - M // 2  # positions in the window, counted from its centre
flat = np.ones(M)
wave = np.exp(-2j * np.pi * x / M)  # one wave: a cosine (real part) and a sine (imaginary part)

kernels = []
for down, across in [(flat, wave), (wave, flat), (wave, wave), (wave, wave.conj())]:
    kernel = np.outer(down, across)
    kernels += [kernel.real, kernel.imag]

# %% tags=["hide-input"]
page.figure(
    kernel_row(np.array(kernels)),
    "kernels",
    "The eight kernels for a window of {M} × {M} pixels. Red weights are positive, and blue "
    "weights are negative.",
    M=M,
    stamp=False,
)

# %% [markdown]
# Lay a kernel on the window, multiply each pixel by its weight, and add up. The sum is that kernel's
# **response**. To do so at every place in the image is called **convolution**. (By custom it first
# gives the kernel a half turn, so that its top left weight meets the bottom right pixel.)

# %%
responses = np.stack([convolve(image, kernel, mode="valid") for kernel in kernels], axis=-1)
responses.shape  # rows, columns, and eight responses for each window that fits in the image

# %% [markdown]
# Now we throw most of that away. Of each response we keep only the answer to one question: is it
# above zero? Yes is 1 and no is 0. Eight such **bits** make one whole number from 0 to 255, the
# **code**.

# %% tags=["hide-input"]
strength = abs(responses).min(axis=-1)
row, column = np.unravel_index(strength.argmax(), strength.shape)
page.figure(
    window_to_code(image, (row, column), M, responses[row, column]),
    "window-to-code",
    "From one window in an image of {species:species} to its code. Each positive response adds "
    "its power of two.",
    species=examples[0].title,
)

# %% [markdown]
# As a formula, with the eight responses $r_0$ to $r_7$:
#
# $$\text{code} = \sum_{k=0}^{7} b_k \, 2^k, \qquad b_k = \begin{cases} 1 & \text{if } r_k > 0 \\ 0 & \text{otherwise.} \end{cases}$$
#
# The signs tell where each wave has its crest, which is its **phase**. They do not tell how strong
# the wave is. That is where the name comes from, and it is why more contrast leaves a code as it was.
#
# Two details complete the method.
#
# 1. Neighbouring pixels are alike, so some of the eight answers tend to agree. A fixed 8 × 8 matrix
#    mixes the responses so that they repeat each other less. This is **decorrelation**.
# 2. In a blank window every response is zero, but for rounding errors. So we count a tiny response
#    as zero.

# %%
mixed = responses @ decorrelation(M).T
bits = mixed > TOLERANCE * M**2
codes = bits @ 2 ** np.arange(8)

# %% [markdown]
# woodlib's `lpq_codes` does the same in one compiled loop, which is much faster. Let us check that
# the two agree wherever no response is close to zero.

# %%
same = codes == lpq_codes(image, M)
clear = (abs(mixed) > 100 * TOLERANCE * M**2).all(axis=-1)
assert same[clear].all()
page.say(
    "They agree on all {clear:#window} with clear responses, and on {same:.2%} of all windows.",
    clear=int(clear.sum()),
    same=same.mean(),
)

# %% [markdown]
# ## Count the codes
#
# Last, we count how often each code occurs, and divide by the number of windows. The result is a
# histogram of 256 shares that add up to 1. These are the features. `lpq(image)` does all the steps.

# %%
histogram = np.bincount(codes.ravel(), minlength=256) / codes.size
page.say(
    "{n:#pixel} have become {bins} numbers. The commonest code is {code}, in {share:.1%} of the "
    "windows.",
    n=image.size,
    bins=len(histogram),
    code=histogram.argmax(),
    share=histogram.max(),
)

# %% tags=["hide-input"]
page.figure(
    code_histograms(examples[:3], [lpq_codes(example.pixels, M) for example in examples[:3]]),
    "histograms",
    "A detail of each image, the codes of that detail, and the histogram of all the image's codes. "
    "The colour of a code is only a label: codes with "
    "neighbouring numbers need not be alike.",
)

# %% [markdown] tags=["exercise"]
# **Question.** What does the histogram forget?

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Where each code was. That is what we wanted, since it does not matter where a vessel happens to lie.
# But it also forgets every pattern that is larger than the window, such as vessels that stand in
# rows. LPQ sees the fine grain of an image. It does not see wood as an anatomist does.
#
# </details>

# %% [markdown]
# To compare two histograms $h$ and $g$, we ask what share of the windows would have to change their
# code to turn one into the other. We call that their **distance**:
#
# $$d(h, g) = \frac{1}{2} \sum_{c=0}^{255} \lvert h_c - g_c \rvert.$$
#
# The distance to other species gives us a yardstick.


# %%
def distance_to(other, window=M):
    """The distance from our image to another one."""
    return histogram_distances(lpq(image, window), lpq(other, window))[0]


def yardstick(window=M):
    """The median distance from our image to those of other species."""
    distances = pd.Series([distance_to(other.pixels, window) for other in examples[1:]])
    return distances.median()


if len(examples) > 1:
    page.say(
        "Our image lies at a median distance of **{far:.0%}** from those of {n} other species.",
        far=yardstick(),
        n=len(examples) - 1,
    )
else:
    page.missing("There is no other species to compare with.")

# %% [markdown]
# ## What does blur do?
#
# LPQ was designed for blurred pictures. A symmetric blur weakens a wave, but does not move its crest.
# So the signs should stay as they were. But that argument needs a window that is large beside the
# blur, since blur also brings in light from outside the window. Let us try it.

# %%
trials = []
for window in sorted({M, 7, 15}):
    sharp = lpq_codes(image, window)
    for sigma in [0, 0.5, 1, 1.5, 2, 3]:
        blurred = gaussian_filter(image, sigma)
        changed_bits = np.unpackbits(sharp ^ lpq_codes(blurred, window))
        trials.append((window, sigma, 1 - changed_bits.mean(), distance_to(blurred, window)))
blur = pd.DataFrame(trials, columns=["window", "sigma", "bits kept", "distance"])

# %% tags=["hide-input"]
page.figure(
    blur_curves(blur),
    "blur",
    "One image, blurred ever more. Left: the bits that keep their value; coin tosses would keep "
    "half. Right: how far the histogram moves from that of the sharp image.",
)
slight = blur[blur["sigma"] == 1].set_index("window")
page.say(
    "With our window of {M}, a blur of one pixel keeps {kept:.0%} of the bits, and moves the "
    "histogram by **{moved:.0%}**. With a window of {large} it moves it by {less:.0%}.",
    M=M,
    kept=slight.loc[M, "bits kept"],
    moved=slight.loc[M, "distance"],
    large=15 if M != 15 else 7,
    less=slight.loc[15 if M != 15 else 7, "distance"],
)
if len(examples) > 1:
    page.say(
        "So with our window, that slight blur does **{ratio:.1f} times** as much to the histogram "
        "as a change of species does.",
        ratio=slight.loc[M, "distance"] / yardstick(),
    )

# %% [markdown]
# Keep that comparison in mind. Whatever moves the histogram can be learned by a classifier, and that
# includes the focus of the microscope on one afternoon.

# %% [markdown] tags=["remember"]
# **What to remember**
#
# - LPQ gives each window a code, from the signs of eight responses. The histogram of the codes is a
#   list of 256 features, whatever the size of the image.
# - It ignores brightness and contrast, and where things lie.
# - It stands up to blur only if the window is large beside the blur. The first paper names no window,
#   so woodlib's default is that of LPQ's authors: 3 pixels.

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# **Exercise 3.1.** Predict which of these changes will move the histogram: halving the contrast,
# shifting the image sideways (`np.roll`), and turning it by 90° (`np.rot90`). Then measure each with
# `distance_to`. What does this mean for the OGRN tiles of [chapter 2](02_preparing_images.ipynb)?

# %% tags=["solution"]
# Solution
changes = {
    "half the contrast": 0.25 + image / 2,
    "shifted by 20 pixels": np.roll(image, 20, axis=1),
    "turned by 90°": np.rot90(image),
}
moved = pd.Series({change: distance_to(changed) for change, changed in changes.items()})
page.table(moved.rename("distance"), "changes", "How far the histogram moves.", formats=".1%")

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# Contrast changes no sign, though a response that is almost zero may now count as zero. A shift changes only the windows at the seam. A turn swaps the kernels
# that run across for those that run down, so it changes the codes of any wood that has a direction.
# The four OGRN tiles of one image can therefore look like four different woods to LPQ.
#
# </details>

# %% [markdown] tags=["exercise"]
# **Exercise 3.2.** Add faint noise to the image, such as a camera makes in weak light: normal, with a
# standard deviation of 0.02. Measure the distance for windows of 3, 7 and 15. Which window suffers
# most, and why?

# %% tags=["solution"]
# Solution
noisy = image + np.random.default_rng(0).normal(0, 0.02, image.shape)
moved = pd.Series({window: distance_to(noisy, window) for window in (3, 7, 15)}, name="distance")
page.table(
    moved.rename_axis("window"), "noise", "How far noise moves the histogram.", formats=".1%"
)
page.say("Here the window of {window} suffers most.", window=moved.idxmax())

# %% [markdown] tags=["solution"]
# <details class='folded'><summary>Solution</summary>
#
# A response near zero needs very little to change its sign. In a smooth area all eight are near zero,
# so the noise chooses the code. A larger window adds up more pixels. It is more likely to reach an
# edge, and its noise tends to cancel. The price is that it sees less of the finest detail.
#
# </details>

# %% [markdown]
# Next, [chapter 4](04_one_plane_or_three.ipynb) gives these features to a classifier.
