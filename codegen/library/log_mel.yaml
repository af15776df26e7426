description: Log-mel features from samples.

modules:
  log_mel:
    description: >
      Samples [batch, time] to the decimal logarithm of their mel spectrum.
      With its defaults, it equals `LogMelFeatureExtractionV1` of i6_models for 16 kHz.
    inputs: [samples]
    params:
      sample_rate: 16000
      window_size: 400
      stride: 160
      fft_size: window_size
      center: false
      min_frequency: 60
      max_frequency: 7600
      floor: 1e-10
    dims: {mel: 80}
    network:
      power: stft(samples, size=window_size, stride=stride, fft_size=fft_size, center=center)
      energies:
        class: mel_filterbank
        from: power
        out_dim: mel
        sample_rate: sample_rate
        min_frequency: min_frequency
        max_frequency: max_frequency
        fft_size: fft_size
        convention: librosa
      output: log(max(energies, floor)) / log(10)

  log_mel_frontend:
    description: A `log_mel` with a window of 25 ms every 10 ms, and SpecAugment in training.
    inputs: [samples]
    params:
      sample_rate: 16000
      min_frequency: 60
      max_frequency: 0.475 * sample_rate
      frames_per_time_mask: 25
      max_time_width: 20
      feature_masks: [2, 5]
      max_feature_width: null
    dims: {mel: 80}
    network:
      features:
        class: log_mel
        from: samples
        mel: mel
        sample_rate: sample_rate
        window_size: sample_rate // 40
        stride: sample_rate // 100
        min_frequency: min_frequency
        max_frequency: max_frequency
      output:
        class: spec_augment
        from: features
        frames_per_time_mask: frames_per_time_mask
        max_time_width: max_time_width
        feature_masks: feature_masks
        max_feature_width: max_feature_width
