dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time], dtype: float32}

network:

  power: stft(x, size=4, stride=3, fft_size=8)
  zeros: stft(x, size=5, stride=2, convention=librosa, result=magnitude)
  left: stft(x, size=4, stride=1, fft_size=6, convention=returnn, result=complex)
  short: stft(x, size=6, stride=4, convention=whisper)
  mel: mel_filterbank(power, out_dim=2, sample_rate=4000, min_frequency=90)

outputs: [zeros, left, short, mel]
