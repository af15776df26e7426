dims: {time: dynamic}
inputs:
  audio: {shape: [batch, time]}
network:
  odd: stft(audio, size=65, stride=16)
  pairs: stft(audio, size=64, stride=16, result=complex)
outputs:
  off: mel_filterbank(sqrt(odd), out_dim=8, convention=librosa)
  right: mel_filterbank(odd, out_dim=8, convention=librosa, fft_size=65)
  nonsense: mel_filterbank(pairs, out_dim=8)
