# Public recordings of real people, for real.py. Many state no licence, so only their whereabouts are kept here.
#
# sound: paths in the repository, whose channels are put side by side. {} stands for each of `each`.
# turns: the makers' transcript.  seconds: only so much of the start.  evidence: how the number of talkers is known.
# use: `tuned` on, `checked` after changes, or `unseen` until the code was final.

- repository: gaspardpetit/verbatim
  commit: e2aee43cf7cb80878e84324afc293548f4094dac
  recordings:
    lavaliers:
      {talkers: 2, use: tuned, source: "Two wireless lavaliers, from the verbatim project", evidence: "2spk in its name",
       sound: [audio/2ch-distinct_2spk_de_AusschnittTherapieDJIMic2_00h02m14s.m4a],
       turns: tests/data/ground_truth/2ch-distinct_2spk_de_AusschnittTherapieDJIMic2.json}

- repository: oliverehmer/act
  commit: f517b740b7d5c76fe6caba3a69a22b7d5727d365
  recordings:
    interview:
      {talkers: 2, use: tuned, source: "A linguist's stereo recorder (Ehmer et al.)", evidence: the transcript,
       sound: [examplecorpus/gat/ARG_I_PER_Alejo.wav], turns: examplecorpus/gat/ARG_I_PER_Alejo.TextGrid}
    reply:
      {talkers: 2, use: tuned, source: "A sentence and an “aha” (Ehmer et al.)", evidence: the transcript,
       sound: [examplecorpus/gat/BOL_PD_Ruido.wav], turns: examplecorpus/gat/BOL_PD_Ruido.TextGrid}
    story:
      {talkers: 3, use: checked, source: "One tells, and two only murmur (Ehmer et al.)", evidence: the transcript,
       sound: [examplecorpus/gat/BOL_CCBA_SP_MeryGaby1.wav], turns: examplecorpus/gat/BOL_CCBA_SP_MeryGaby1.TextGrid}
    banter:
      {talkers: 3, use: unseen, source: "Three talk and laugh for 6 s (Ehmer et al.)", evidence: the transcript,
       sound: [examplecorpus/gat/BOL_CCBA_SP_MeryGaby2.wav], turns: examplecorpus/gat/BOL_CCBA_SP_MeryGaby2.TextGrid}
    phone_in:
      {talkers: 1, use: checked, source: "A caller on the radio (Ehmer et al.)", evidence: the transcript,
       sound: [examplecorpus/gat/BOL_RADIO_CCBA_SenoraIndignada.wav],
       turns: examplecorpus/gat/BOL_RADIO_CCBA_SenoraIndignada.TextGrid}

- repository: zakarRoman/personal_SRP_PHAT
  commit: 047f69e9545a24847b019d7bb81a4b7c22d6f7c4
  recordings:
    walker:
      {talkers: 1, use: tuned, source: "Someone walks about a room (Idiap, AV16.3)", evidence: "1p in its name",
       sound: ["array1/seq11-1p-0100_array1_mic{}.wav"], each: [1, 2, 3, 4, 5, 6, 7, 8]}
    walker_pair:
      {talkers: 1, use: checked, source: "The same walk, at two microphones of the other array", evidence: "1p in its name",
       sound: ["array2/seq11-1p-0100_array2_mic{}.wav"], each: [1, 3]}

- repository: gogyzzz/beamformit_matlab
  commit: 85ca345aa4141c78bee054b665911ac5462d1375
  recordings:
    bus:
      {talkers: 1, use: tuned, source: "A tablet on a bus (CHiME-3)", evidence: &chime one reader's id in its name,
       sound: ["sample5/F01_22HC010H_BUS.CH{}.wav"], each: [1, 2, 3, 4, 5, 6]}

- repository: gogyzzz/beamformit_matlab
  commit: a17fd877fe84b8458f403c5f81b0413625d5718c
  recordings:
    street:
      {talkers: 1, use: tuned, source: "A tablet among pedestrians (CHiME-3)", evidence: *chime,
       sound: ["sample11/M05_443C0207_PED.CH{}.wav"], each: [1, 3, 4, 5, 6]}
    bus_man:
      {talkers: 1, use: checked, source: "Another reader on a bus (CHiME-3)", evidence: *chime,
       sound: ["sample13/M06_442C020F_BUS.CH{}.wav"], each: [1, 3, 4, 5, 6]}
    bus_brief:
      {talkers: 1, use: unseen, source: "A third, for under 2 s (CHiME-3)", evidence: *chime,
       sound: ["sample12/F04_421C0207_BUS.CH{}.wav"], each: [1, 3, 4, 5, 6]}

- repository: kkumatani/distant_speech_recognition
  commit: 8d6ab47514a7c362bf7b7545a258647a73a0b282
  recordings:
    kinect:
      {talkers: 1, use: tuned, source: "A Kinect (Carnegie Mellon)", evidence: one reader's id in its path, each: [1, 2, 3, 4],
       sound: ["btk20_src/unit_test/data/CMU/R1/M1005/KINECT/RAW/segmented/U1001_1M_16k_b16_c{}.wav"]}

- repository: wangwei2009/DistantSpeech
  commit: 06714bae5e6ed016cb7035050c3c89f82153b423
  recordings:
    board_one:
      {talkers: 1, use: tuned, source: "An XMOS board, perhaps of a loudspeaker (DistantSpeech)", evidence: the repository,
       sound: ["example/test_audio/rec1/音轨-{}.wav"], each: [2, 3, 4, 5]}
    line:
      {talkers: 1, use: unseen, source: "A line of eight microphones (Carnegie Mellon)", evidence: one reader's id in its name,
       sound: ["example/test_audio/an101-mtms-arrA/an101-mtms-arrA {}.wav"], each: [1, 2, 3, 4, 5, 6, 7, 8]}

- repository: wangwei2009/DistantSpeech
  commit: 79ce2a20a88190022dfc4ec8561070c4e7516125
  recordings:
    board_two:
      {talkers: 2, use: tuned, source: "The board, perhaps of loudspeakers (DistantSpeech)", evidence: the repository,
       sound: ["example/test_audio/rec/音轨-{}.wav"], each: [2, 3, 4, 5]}

- repository: fgnt/nara_wpe
  commit: 537bf6c563ad954927d169c6472fd427f35cf86c
  recordings:
    echoing:
      {talkers: 1, use: checked, source: "An echoing meeting room (Edinburgh, MC-WSJ-AV)", evidence: one reader's id in its name,
       sound: ["data/AMI_WSJ20-Array1-{}_T10c0201.wav"], each: [1, 2, 3, 4, 5, 6, 7, 8]}

- repository: funcwj/setk
  commit: 3078df782643b923e90ce9f2ace8b74535abe5df
  recordings:
    array_two:
      {talkers: 2, use: checked, source: "Two at seven microphones, perhaps simulated (setk)", evidence: the folder's readme,
       sound: [doc/spatial_clustering/asset/2spk.wav]}
    array_noise:
      {talkers: 1, use: unseen, source: "Noise at five microphones, perhaps simulated (setk)", evidence: the folder's readme,
       sound: [doc/spatial_clustering/asset/noisy.wav]}

- repository: mojjaf/Dual-MEMS-Cardiac-and-Respiratory-Gating-
  commit: 7f3bc1ae12770ebfb6805cf546974056bdb32772
  recordings:
    counting:
      {talkers: 2, use: checked, source: "Two count at once (Te-Won Lee)", evidence: &demo pca_ica/demo_ICA.m,
       sound: ["pca_ica/audio/rss_m{}.wav"], each: [A, B]}
    music:
      {talkers: 1, use: checked, source: "One counts over music (Te-Won Lee)", evidence: *demo,
       sound: ["pca_ica/audio/rsm2_m{}.wav"], each: [A, B]}
    languages:
      {talkers: 2, use: unseen, source: "English and Spanish at once (Te-Won Lee)", evidence: *demo,
       sound: ["pca_ica/audio/rssd_{}.wav"], each: [A, B]}

- repository: seanwood/gcc-nmf
  commit: 0b13e9e2a6aa4d9ab251b7de3d041f1d2c0adbed
  recordings:
    three_wide:
      {talkers: 3, use: checked, source: "Three loudspeakers, at a pair 1 m wide (SiSEC)", evidence: "female3 in its name",
       sound: [data/dev1_female3_liverec_130ms_1m_mix.wav]}
    square:
      {talkers: 1, use: checked, source: "A loudspeaker, with a square's noise added (SiSEC)", evidence: the task is one talker in noise,
       sound: [data/dev_Sq1_Co_A_mix.wav]}

- repository: AbrilLR/Practica-lab-3
  commit: e343e375a444e7df38022d489a6a9c6291aef778
  recordings:
    tablets:
      {talkers: 3, use: checked, source: "Three at once, on three devices started by hand (AbrilLR)", evidence: the readme,
       sound: [voces.wav, Universidad.wav, voz5.wav]}

- repository: nu-dialogue/moshi-finetune
  commit: 3879d293585786677e6d6f4530e67dbebbe133f2
  recordings:
    booking:
      {talkers: 2, use: checked, source: "A telephone call (SpokenWOZ)", evidence: the transcript, seconds: 60,
       sound: [data/spokenwoz_sample/audio/SNG0072.wav], turns: data/spokenwoz_sample/text/SNG0072.json}
    booking_faint:
      {talkers: 2, use: checked, source: "Another, with one side 14 dB down (SpokenWOZ)", evidence: the transcript, seconds: 60,
       sound: [data/spokenwoz_sample/audio/SNG1640.wav], turns: data/spokenwoz_sample/text/SNG1640.json}
    booking_third:
      {talkers: 2, use: unseen, source: "A third (SpokenWOZ)", evidence: the transcript, seconds: 60,
       sound: [data/spokenwoz_sample/audio/SNG1263.wav], turns: data/spokenwoz_sample/text/SNG1263.json}

- repository: aws-samples/amazon-transcribe-live-call-analytics
  commit: 41ef34cf14e9e670527726eb4c6d2f8710a49ef9
  recordings:
    garage:
      {talkers: 2, use: unseen, source: "A sample call to a garage (Amazon)", evidence: a file for each side, seconds: 60,
       sound: ["lca-chimevc-stack/asterisk-test-scripts/recordings/Auto_Repairs_40_UTC_{}.wav"], each: [agent, caller]}

- repository: speechmatics/speechmatics-academy
  commit: 75239e0950a1ddbdf1435fb6d95d6c386f18a5a8
  recordings:
    helpline:
      {talkers: 2, use: unseen, source: "A sample call of 10 s (Speechmatics)", evidence: a file for each side,
       sound: ["basics/10-channel-diarization/assets/{}.wav"], each: [agent, customer]}
