"""The recurrent convolutional network of Gray et al. (2021), made to label every pixel at once."""

from typing import cast

import torch
from torch import Tensor, nn

WIDTH = 64


class RecurrentNet(nn.Module):
    """Two ConvLSTM layers read the dates in order, then a dense layer names the class.

    The input holds each date's bands, then extra layers, then (with several dates) one flag a date
    that is 1 where cloud hid it. There the state passes through unchanged.
    """

    def __init__(self, dates: int, bands_per_date: int, extras: int, classes: int, normalises: bool) -> None:
        from torchgeo.models.convlstm import ConvLSTMCell

        super().__init__()
        self.dates, self.bands_per_date, self.extras = dates, bands_per_date, extras
        self.cells = nn.ModuleList(
            ConvLSTMCell(inputs, WIDTH, (3, 3)) for inputs in (bands_per_date + extras + dates, WIDTH)
        )
        for cell in self.cells:  # zeros at a small tile's edge would teach it a border that maps do not have
            cast(ConvLSTMCell, cell).conv.padding_mode = "replicate"
        dense: list[nn.Module] = [nn.Conv2d(WIDTH, WIDTH, 1)]
        if normalises:
            dense = [nn.Dropout2d(0.2), *dense, nn.BatchNorm2d(WIDTH)]
        self.dense = nn.Sequential(*dense, nn.ReLU(inplace=True))
        self.head = nn.Conv2d(WIDTH, classes, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        dated = self.dates * self.bands_per_date
        extras, hidden_by_cloud = pixels[:, dated : dated + self.extras], pixels[:, dated + self.extras :]
        blank = torch.zeros_like(pixels[:, :1]).repeat(1, WIDTH, 1, 1)
        states = [(blank, blank) for _ in self.cells]
        for date in range(self.dates):
            bands = pixels[:, date * self.bands_per_date : (date + 1) * self.bands_per_date]
            # Which date this is: once one is skipped, the order alone no longer tells.
            which = [blank[:, :1] + float(other == date) for other in range(self.dates)]
            signal = torch.cat([bands, extras, *which], 1)
            for layer, cell in enumerate(self.cells):
                output, memory = cell(signal, states[layer])
                if self.dates > 1:
                    lost = hidden_by_cloud[:, date : date + 1] > 0
                    output, memory = (
                        torch.where(lost, states[layer][0], output),
                        torch.where(lost, states[layer][1], memory),
                    )
                states[layer], signal = (output, memory), output
        logits: Tensor = self.head(self.dense(states[-1][0]))
        return logits
